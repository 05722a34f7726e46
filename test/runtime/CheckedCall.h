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

struct Case {
  Collective collective = Collective::AllReduce;
  /// For alltoallv, the most that one rank sends another.
  uint64_t count = 1;
  ElementType type = ElementType::F32;
  Operator op = Operator::Sum;
  int root = 0;
  Placement placement = Placement::OutOfPlace;
  /// Varies the data, the pointers' alignment and alltoallv's tables.
  uint64_t seed = 0;

  std::string str() const;
};

class GuardedBuffer {
public:
  GuardedBuffer() = default;
  /// The data starts `skew` bytes past a cache line.
  GuardedBuffer(size_t bytes, size_t skew);

  /// Null if the buffer is empty.
  std::byte *data() { return length ? &actual[start] : nullptr; }
  /// Puts elements of a sequence in the buffer, and expects them to stay.
  void fill(const Sequence &values, uint64_t first, size_t offset,
            size_t bytes);
  void expect(const Sequence &values, uint64_t first, size_t offset,
              size_t bytes);
  testing::AssertionResult verify() const;
  /// Whether nothing outside the data was written.
  bool guardsAreIntact() const;

private:
  std::vector<std::byte> actual, expected;
  size_t start = 0, length = 0;
};

class CheckedCall {
public:
  CheckedCall(const Case &call, int rank, int ranks);

  cccResult_t issue(cccComm_t comm);
  testing::AssertionResult verify() const;
  bool guardsAreIntact() const;

private:
  struct Table {
    std::vector<size_t> counts, offsets;
    size_t elements = 0;
  };

  size_t skew(int salt) const;
  void setUpEven(const Patterns &patterns);
  void setUpUneven(const Patterns &patterns);
  Table tableOf(int owner, bool sends) const;

  Case call;
  int rank, ranks;
  size_t elementBytes;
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
