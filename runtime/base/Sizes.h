// Lengths in bytes, as people write them.

#ifndef CCC_RUNTIME_BASE_SIZES_H
#define CCC_RUNTIME_BASE_SIZES_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ccc {

/// "8", "4K", "32mb", "1GiB": all multiples are of 1024.
std::optional<uint64_t> parseSize(std::string_view text);
/// In the largest unit that divides it: "1000", "64K".
std::string spellSize(uint64_t bytes);

} // namespace ccc

#endif // CCC_RUNTIME_BASE_SIZES_H
