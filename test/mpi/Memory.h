// A buffer of blocks of ints, in one of many layouts that all have the same
// type signature. It knows where each int lies without asking MPI.

#ifndef CCC_TEST_MPI_MEMORY_H
#define CCC_TEST_MPI_MEMORY_H

#include "test/mpi/Harness.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

namespace ccc::test {

class Memory {
public:
  /// The ints of a block are a multiple of this.
  static constexpr int kUnit = 6;

  /// With `scattered`, the blocks lie in any order, with gaps, and on both
  /// sides of `address()`. Otherwise they lie end to end.
  Memory(const std::vector<int> &ints, bool scattered, std::mt19937 &random)
      : kind(static_cast<Kind>(random() % kKinds)) {
    std::vector<size_t> order(ints.size());
    std::iota(order.begin(), order.end(), 0);
    if (scattered)
      std::ranges::shuffle(order, random);
    counts.resize(ints.size());
    displacements.resize(ints.size());
    int elements = 0;
    for (size_t block : order) {
      elements += scattered ? random() % 3 : 0;
      counts[block] = ints[block] / intsInElement();
      displacements[block] = elements;
      elements += counts[block];
    }
    int before = scattered ? random() % (elements + 1) : 0;
    for (size_t block = 0; block < ints.size(); ++block)
      displacements[block] =
          counts[block] || !scattered ? displacements[block] - before : 1 << 30;
    int width = std::abs(stride());
    cells.assign((elements + 2) * width, kUntouched);
    origin = (stride() > 0 ? 1 + before : elements - before) * width;
    makeType();
  }
  ~Memory() {
    if (type != MPI_INT)
      MPI_Type_free(&type);
  }
  Memory(const Memory &) = delete;
  Memory &operator=(const Memory &) = delete;

  void *address() { return kind == kAbsolute ? MPI_BOTTOM : &cells[origin]; }

  /// Writes a block into `image`, which is `cells` or a copy of them.
  void write(std::vector<int> &image, int block,
             const std::vector<int> &values) const {
    for (int index = 0; index < std::ssize(values); ++index) {
      int element = displacements[block] + index / intsInElement();
      int within = index % intsInElement();
      int place = kind == kReversed  ? kUnit - 1 - within
                  : kind == kShifted ? within - 1
                                     : within;
      image[origin + element * stride() + place] = values[index];
    }
  }

  MPI_Datatype type = MPI_INT;
  std::vector<int> counts, displacements;
  std::vector<int> cells;

private:
  enum Kind {
    kPlain,
    kContiguous,
    kStrided,
    kBackwards,
    kReversed,
    kShifted,
    kAbsolute,
    kKinds
  };
  static constexpr int kUntouched = -7;

  int intsInElement() const {
    return kind == kReversed                         ? kUnit
           : kind == kContiguous || kind == kShifted ? kUnit / 2
                                                     : 1;
  }
  /// From one element to the next, in ints.
  int stride() const {
    return kind == kStrided ? 2 : kind == kBackwards ? -1 : intsInElement();
  }

  void makeType() {
    constexpr std::array<int, kUnit> kMirror = {5, 4, 3, 2, 1, 0};
    MPI_Aint start = -static_cast<MPI_Aint>(sizeof(int));
    if (kind == kAbsolute)
      MPI_Get_address(&cells[origin], &start);
    if (kind == kContiguous)
      MPI_Type_contiguous(intsInElement(), MPI_INT, &type);
    else if (kind == kStrided || kind == kBackwards)
      MPI_Type_create_resized(
          MPI_INT, 0, stride() * static_cast<MPI_Aint>(sizeof(int)), &type);
    else if (kind == kReversed)
      MPI_Type_create_indexed_block(kUnit, 1, kMirror.data(), MPI_INT, &type);
    else if (kind != kPlain)
      MPI_Type_create_hindexed_block(1, intsInElement(), &start, MPI_INT,
                                     &type);
    if (type != MPI_INT)
      MPI_Type_commit(&type);
  }

  Kind kind;
  /// The cell at `address()`.
  int origin = 0;
};

} // namespace ccc::test

#endif // CCC_TEST_MPI_MEMORY_H
