// One rank's part of a collective call, with its buffers and the bytes that
// they must hold afterwards: the result, the input as it was, and guards.

#ifndef CCC_TEST_RUNTIME_CHECKEDCALL_H
#define CCC_TEST_RUNTIME_CHECKEDCALL_H

#include "format/Collective.h"
#include "test/runtime/Fixture.h"
#include "test/runtime/Patterns.h"

#include <array>
#include <span>
#include <vector>

namespace ccc::test {

/// `Mixed` is in place on every other rank.
enum class Placement : uint8_t { OutOfPlace, InPlace, Mixed };
inline constexpr std::array kPlacements = {
    Placement::OutOfPlace, Placement::InPlace, Placement::Mixed};

inline constexpr uint64_t kAllRanks = UINT64_MAX;

struct Case {
  Collective collective = Collective::AllReduce;
  /// For a v-form, the most in one block.
  uint64_t count = 1;
  ElementType type = ElementType::F32;
  Operator op = Operator::Sum;
  int root = 0;
  Placement placement = Placement::OutOfPlace;
  /// Varies the data, the pointers' alignment and a v-form's tables.
  uint64_t seed = 0;
  /// A bit for each rank whose buffers start at a cache line, whatever the
  /// seed.
  uint64_t alignedRanks = 0;

  std::string str() const;
};

/// In the workspace's memory, or without one in the host's.
class GuardedBuffer {
public:
  GuardedBuffer() = default;
  /// The data starts `skew` bytes past a cache line.
  GuardedBuffer(size_t bytes, size_t skew, Workspace *workspace = nullptr);

  /// Null if the buffer is empty.
  std::byte *data();
  /// Puts the guards' value everywhere, as at first.
  void clear();
  /// Puts elements of a sequence in the buffer, and expects them to stay.
  void fill(const Sequence &values, uint64_t first, size_t offset,
            size_t bytes);
  void expect(const Sequence &values, uint64_t first, size_t offset,
              size_t bytes);
  testing::AssertionResult verify() const;
  /// Whether nothing outside the data was written.
  bool guardsAreIntact() const;

private:
  /// What the buffer and its guards hold now, using `copy` if need be.
  std::span<const std::byte> contents(std::vector<std::byte> &copy) const;

  Workspace *workspace = nullptr;
  std::shared_ptr<std::byte> memory;
  std::vector<std::byte> expected;
  size_t start = 0, length = 0;
};

class CheckedCall {
public:
  CheckedCall(const Case &call, int rank, int ranks,
              Workspace *workspace = nullptr);
  CheckedCall(const Case &call, const Comm &comm)
      : CheckedCall(call, comm.rank, comm.ranks, comm.workspace) {}

  /// Gives the same buffers other data for each `round`, and clears the result.
  void refill(uint64_t round);
  cccResult_t issue(cccComm_t comm);
  testing::AssertionResult verify() const;
  bool guardsAreIntact() const;

private:
  struct Table {
    std::vector<size_t> counts, offsets;
    size_t elements = 0;
  };

  size_t skew(int salt) const;
  size_t blocksHere(Blocks blocks) const;
  void layOutEven();
  void layOutUneven();
  /// `from` is where in the patterns the data start.
  void fill(uint64_t from);
  void fillEven(const Patterns &patterns, uint64_t from);
  void fillUneven(const Patterns &patterns, uint64_t from);
  size_t countBetween(int sender, int receiver) const;
  Table tableOf(int owner, bool sends) const;

  Case call;
  int rank, ranks;
  Workspace *workspace;
  size_t elementBytes;
  bool inPlace = false;
  size_t inputAt = 0, outputAt = 0;
  /// In place, only the first is used.
  GuardedBuffer first, second;
  std::byte *input = nullptr, *output = nullptr;
  Table sent, received;
};

/// Makes the call and checks it.
testing::AssertionResult runs(Comm &comm, const Case &call);

/// Counts around every length at which the engine changes its ways, and one
/// that takes several tiles. The cases vary the other arguments as they go.
std::vector<Case> awkwardCases(Collective collective, int ranks);

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_CHECKEDCALL_H
