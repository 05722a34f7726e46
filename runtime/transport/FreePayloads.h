// The payload buffers that one end of a link may fill, by number.
//
// Writing a cache line that another core holds costs as much as reading one. A
// buffer that this rank has just read is already in its cache, so such warm
// buffers are filled first, and cold ones are given away.

#ifndef CCC_RUNTIME_TRANSPORT_FREEPAYLOADS_H
#define CCC_RUNTIME_TRANSPORT_FREEPAYLOADS_H

#include <cstdint>
#include <vector>

namespace ccc {

class FreePayloads {
public:
  /// Holds `count` buffers from `first` on, and never more. A power of two.
  FreePayloads(uint32_t first, uint32_t count)
      : ring(count), mask(count - 1), end(count) {
    for (uint32_t i = 0; i < count; ++i)
      ring[i] = static_cast<uint16_t>(first + i);
  }

  /// What `take` will return, after `ahead` others.
  uint16_t next(uint32_t ahead) const { return ring[(end - 1 - ahead) & mask]; }
  uint16_t take() {
    --end;
    warm -= warm > 0;
    return ring[end & mask];
  }
  void addCold(uint16_t buffer) { ring[--begin & mask] = buffer; }

  bool hasWarm() const { return warm > 0; }
  bool hasCold() const { return end - begin > warm; }
  /// Keeps a buffer that has just been read, and returns the coldest for it.
  uint16_t trade(uint16_t justRead) {
    uint16_t cold = ring[begin++ & mask];
    ring[end++ & mask] = justRead;
    ++warm;
    return cold;
  }

private:
  /// From `begin` to `end`, coldest first.
  std::vector<uint16_t> ring;
  uint32_t mask;
  uint32_t begin = 0;
  uint32_t end;
  uint32_t warm = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_FREEPAYLOADS_H
