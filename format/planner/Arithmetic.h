// Index arithmetic. Each function has one exact result or faults.

#ifndef CCC_FORMAT_PLANNER_ARITHMETIC_H
#define CCC_FORMAT_PLANNER_ARITHMETIC_H

#include "format/planner/Fault.h"

#include <cstdint>
#include <numeric>

namespace ccc::planner {

[[noreturn]] inline void overflow() { fault("overflows a 64-bit index"); }

inline int64_t add(int64_t x, int64_t y) {
  int64_t result = 0;
  if (__builtin_add_overflow(x, y, &result))
    overflow();
  return result;
}

inline int64_t subtract(int64_t x, int64_t y) {
  int64_t result = 0;
  if (__builtin_sub_overflow(x, y, &result))
    overflow();
  return result;
}

inline int64_t multiply(int64_t x, int64_t y) {
  int64_t result = 0;
  if (__builtin_mul_overflow(x, y, &result))
    overflow();
  return result;
}

/// Has the sign of `y`.
inline int64_t modulo(int64_t x, int64_t y) {
  if (y == 0)
    fault("divides by zero");
  if (y == -1)
    return 0;
  int64_t rest = x % y;
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

inline int64_t divide(int64_t x, int64_t y) {
  if (y == 0)
    fault("divides by zero");
  if (y == -1)
    return subtract(0, x);
  return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

inline int64_t ceilDivide(int64_t x, int64_t y) {
  return add(divide(x, y), modulo(x, y) != 0);
}

/// An index into `size` things. Most are at most one turn off.
inline uint32_t wrap(int64_t index, uint32_t size) {
  if (index < 0)
    index += size;
  else if (index >= size)
    index -= size;
  return static_cast<uint32_t>(
      index >= 0 && index < size ? index : modulo(index, size));
}

inline int64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0)
    fault("raises ", base, " to the negative power ", exponent);
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 != 0)
      result = multiply(result, base);
    if (exponent > 1)
      base = multiply(base, base);
  }
  return result;
}

inline int64_t floorLog(int64_t base, int64_t x) {
  if (base < 2 || x < 1)
    fault("takes the logarithm of ", x, " to the base ", base);
  int64_t digits = 0;
  for (; x >= base; x /= base)
    ++digits;
  return digits;
}

inline int64_t ceilLog(int64_t base, int64_t x) {
  int64_t digits = floorLog(base, x);
  return digits + (power(base, digits) != x);
}

inline int64_t gcd(int64_t x, int64_t y) {
  if (x == INT64_MIN || y == INT64_MIN)
    overflow();
  return std::gcd(x, y);
}

inline int64_t lcm(int64_t x, int64_t y) {
  if (x == 0 || y == 0)
    return 0;
  int64_t multiple = multiply(x / gcd(x, y), y);
  return multiple < 0 ? subtract(0, multiple) : multiple;
}

/// How often a loop runs: from `first` while below `end`, adding `stride` or,
/// if `geometric`, multiplying by it.
inline int64_t trips(int64_t first, int64_t end, int64_t stride,
                     bool geometric) {
  if (!geometric && stride < 1)
    fault("has a loop that would never end: its stride is ", stride,
          " (use 'reversed' to count down)");
  if (geometric && (stride < 2 || first < 1))
    fault("has a loop that would never end: it starts at ", first,
          " and multiplies by ", stride);
  if (first >= end)
    return 0;
  return geometric ? ceilLog(stride, ceilDivide(end, first))
                   : ceilDivide(subtract(end, first), stride);
}

} // namespace ccc::planner

#endif // CCC_FORMAT_PLANNER_ARITHMETIC_H
