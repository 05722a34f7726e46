#include "runtime/engine/Narrower.h"

#include "runtime/engine/FloatMode.h"

#include <algorithm>

namespace ccc {

void Narrower::prepare(size_t operandCount, size_t localCount) {
  described.resize(operandCount);
  pieces.resize(localCount);
  sources.reserve(operandCount);
  destinations.reserve(operandCount);
}

void Narrower::run(const Move &move, const MoverSet &movers) {
  DefaultFloatMode mode;
  for (uint64_t at = 0; at < move.bytes; at += sizeof(Piece)) {
    uint64_t bytes = std::min<uint64_t>(sizeof(Piece), move.bytes - at);
    uint64_t count = bytes / sizeof(uint16_t);
    auto spare = pieces.begin();
    sources.clear();
    for (auto [address, isWide] : move.sources) {
      std::byte *narrow = isWide ? spare++->bytes.data() : address + at;
      if (isWide)
        movers.narrow(address + 2 * at, narrow, count);
      sources.push_back(narrow);
    }
    destinations.clear();
    for (auto [address, isWide] : move.destinations)
      if (!isWide)
        destinations.push_back(address + at);
    if (destinations.empty() && !move.copies)
      destinations.push_back(spare->bytes.data());
    if (!destinations.empty())
      move.mover(sources.data(), sources.size(), destinations.data(),
                 destinations.size(), bytes, move.divisor);
    const std::byte *result = move.copies ? sources[0] : destinations[0];
    for (auto [address, isWide] : move.destinations)
      if (isWide)
        movers.widen(result, address + 2 * at, count);
  }
}

} // namespace ccc
