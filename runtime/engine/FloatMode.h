// Reductions must give the same bits on every rank, even in a thread that
// flushes denormals or rounds another way.

#ifndef CCC_RUNTIME_ENGINE_FLOATMODE_H
#define CCC_RUNTIME_ENGINE_FLOATMODE_H

#include <cstdint>
#include <xmmintrin.h>

namespace ccc {

/// IEEE 754's defaults, with no traps, for as long as it lives.
class DefaultFloatMode {
public:
  DefaultFloatMode() : saved(_mm_getcsr()) {
    if (!isDefault()) [[unlikely]]
      _mm_setcsr(kDefault);
  }
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  ~DefaultFloatMode() {
    if (!isDefault()) [[unlikely]]
      _mm_setcsr(saved);
  }

private:
  static constexpr uint32_t kDefault = 0x1F80;
  /// These only record what has happened.
  static constexpr uint32_t kStatusBits = 0x3F;

  bool isDefault() const { return (saved & ~kStatusBits) == kDefault; }

  uint32_t saved;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_FLOATMODE_H
