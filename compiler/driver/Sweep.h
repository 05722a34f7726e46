// The shapes that the compiler proves a schedule for.

#ifndef CCC_COMPILER_DRIVER_SWEEP_H
#define CCC_COMPILER_DRIVER_SWEEP_H

#include "format/Program.h"
#include "format/Shape.h"

#include <tl/expected.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

inline constexpr std::string_view kDefaultRanks = "1-33,63-65,127-129";

/// Reads "1-16,64" into ascending rank counts.
tl::expected<std::vector<uint32_t>, std::string>
parseRankCounts(std::string_view text);
std::string formatRankCounts(const std::vector<uint32_t> &counts);

/// Roots, node layouts and team orders for one rank count, plainest first.
/// Large counts get fewer layouts, unless they are the first of their sweep.
/// `nodes`, if not 0, asks for one layout only.
std::vector<Shape> shapesFor(const Program &program, uint32_t ranks,
                             uint32_t nodes, bool isFirst);

/// Those that the runtime chooses among on the host, plainest first; past the
/// size that it could prove itself, only the first. `all` lifts that bound, and
/// adds the protocols that only GPUs have.
std::vector<Tuning> tuningsFor(uint32_t ranks, bool hasChannels, bool all);

/// Where nodes multiply the shapes, most get only the plainest tuning. The
/// runtime proves the others when it needs them.
bool isWorthProving(const Program &program, const Shape &shape);

} // namespace ccc

#endif // CCC_COMPILER_DRIVER_SWEEP_H
