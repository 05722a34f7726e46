// The stated limits on schedules. docs/language.md lists them for users.

#ifndef CCC_FORMAT_LIMITS_H
#define CCC_FORMAT_LIMITS_H

#include <algorithm>
#include <cstdint>

namespace ccc::limits {

inline constexpr uint32_t kRanks = 1U << 16;
/// A shape that its bundle has no proof for is proven before first use, up to
/// this many ranks.
inline constexpr uint32_t kRanksProvenAtRunTime = 256;
/// Planner instructions for one rank. It grows with the job, so that a runaway
/// loop is refused at the first rank count and not after a slow sweep.
constexpr uint64_t fuelFor(uint32_t ranks, uint64_t instructions) {
  return std::min<uint64_t>(1U << 25, (1U << 20) + (uint64_t{ranks} << 13) +
                                          (instructions << 6));
}
/// Rows of one rank, and the chunks that they and its views name.
inline constexpr uint32_t kRows = 1U << 19;
inline constexpr uint32_t kChunks = 1U << 22;
/// Rows and planner instructions of all ranks together, in one proof.
inline constexpr uint64_t kRowsInProof = 1U << 24;
inline constexpr uint64_t kFuelInProof = 1U << 30;
inline constexpr uint32_t kCallDepth = 128;
/// Names that are in scope at once, plus intermediate results.
inline constexpr uint32_t kRegisters = 1U << 14;
/// Of brackets, of expressions, and of calls and imports.
inline constexpr uint32_t kNesting = 64;
inline constexpr uint32_t kOperators = 256;
/// In one schedule, once its calls are inlined.
inline constexpr uint32_t kStatements = 1U << 17;
inline constexpr uint64_t kSourceBytes = 4U << 20;
inline constexpr uint32_t kLanes = 256;
inline constexpr uint32_t kPorts = 256;
/// Chunks in one message. A wider row is split.
inline constexpr uint32_t kWidth = 128;
/// Slots that a schedule may need in one link.
inline constexpr uint32_t kDepth = 256;
/// Steps of one lane whose messages the pool may have to hold at once.
inline constexpr uint32_t kWindow = 256;
inline constexpr uint32_t kSlices = 8;
inline constexpr uint32_t kChannels = 64;

} // namespace ccc::limits

#endif // CCC_FORMAT_LIMITS_H
