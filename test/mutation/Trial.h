// Runs one schedule through libccc, with ranks as threads, and compares what
// comes out with a plain reference.

#ifndef CCC_TEST_MUTATION_TRIAL_H
#define CCC_TEST_MUTATION_TRIAL_H

#include "format/Program.h"

#include <cstdint>
#include <string>

namespace ccc::test {

inline constexpr uint32_t kMostRanks = 5;

/// Tries counts from one element to several tiles, out of place, in place and
/// mixed, with changing roots. Returns what went wrong, or nothing.
std::string runTrial(const std::string &bundle, const Program &program,
                     uint32_t ranks);

} // namespace ccc::test

#endif // CCC_TEST_MUTATION_TRIAL_H
