// Every rank of an MPI job runs these tests. Each says who should run each
// call, and the totals are compared with what the interposer reports at
// MPI_Finalize.

#ifndef CCC_TEST_MPI_HARNESS_H
#define CCC_TEST_MPI_HARNESS_H

#include <gtest/gtest.h>
#include <mpi.h>

#include <cstddef>
#include <vector>

namespace ccc::test {

/// In MPI_COMM_WORLD.
inline int rank = 0;
inline int ranks = 0;

/// Both take the code of a call that must succeed.
void ours(int code);
void forwarded(int code);

inline int valueOf(int owner, size_t index) {
  return static_cast<int>((index * 7 + owner * 131) % 1009);
}

/// `count` of `owner`'s values, from `start` on.
inline std::vector<int> valuesOf(int owner, size_t count, size_t start = 0) {
  std::vector<int> values(count);
  for (size_t index = 0; index < count; ++index)
    values[index] = valueOf(owner, start + index);
  return values;
}

inline std::vector<int> sums(size_t count, size_t start = 0) {
  std::vector<int> totals(count);
  for (int owner = 0; owner < ranks; ++owner)
    for (size_t index = 0; index < count; ++index)
      totals[index] += valueOf(owner, start + index);
  return totals;
}

/// The same stretch of every rank's values, end to end.
inline std::vector<int> gathered(size_t count, size_t start = 0) {
  std::vector<int> all;
  for (int owner = 0; owner < ranks; ++owner)
    for (int value : valuesOf(owner, count, start))
      all.push_back(value);
  return all;
}

/// Adds up the world ranks in `comm`, and tells `tally` of the call.
inline int sumOfRanks(MPI_Comm comm, void (*tally)(int) = ours) {
  int sum = -1;
  tally(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm));
  return sum;
}

inline int sumOfRanksWith(int remainder, int modulus) {
  int sum = 0;
  for (int other = remainder; other < ranks; other += modulus)
    sum += other;
  return sum;
}

} // namespace ccc::test

#endif // CCC_TEST_MPI_HARNESS_H
