#include "runtime/catalog/ScalarMovers.h"

#include <cfenv>
#include <cstring>
#include <limits>

namespace ccc {
namespace {

static_assert(std::numeric_limits<long double>::digits == 64 &&
              sizeof(long double) == kMostElementBytes);

__extension__ using Quad = __float128;

template <typename Real>
struct Complex {
  Real re, im;

  /// Both sums commute, so the product does.
  Complex operator*(const Complex &other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
};

/// The engine sets only the vector unit's mode. x87 has its own, and binary128
/// raises some of its exceptions there.
class DefaultEnvironment {
public:
  DefaultEnvironment() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultEnvironment(const DefaultEnvironment &) = delete;
  ~DefaultEnvironment() { std::fesetenv(&saved); }

private:
  std::fenv_t saved;
};

template <typename Number>
Number loadNumber(const std::byte *from) {
  Number number;
  std::memcpy(&number, from, sizeof number);
  return number;
}

template <typename Real>
Real canonical(Real number) {
  return __builtin_isnan(number)
             ? static_cast<Real>(std::numeric_limits<double>::quiet_NaN())
             : number;
}

template <typename Real>
Complex<Real> canonical(Complex<Real> number) {
  return {canonical(number.re), canonical(number.im)};
}

template <typename Number>
void storeNumber(std::byte *to, Number number) {
  std::memcpy(to, &number, sizeof number);
}

void storeNumber(std::byte *to, long double number) {
  std::array<uint64_t, 2> words{};
  constexpr size_t kValueBytes = 10;
  std::memcpy(words.data(), &number, kValueBytes);
  // A pseudo-denormal compares equal to the number with exponent 1.
  if ((words[1] & 0x7fff) == 0)
    words[1] |= words[0] >> 63;
  std::memcpy(to, words.data(), sizeof words);
}

template <Operator Op, typename Number>
Number combineNumbers(Number left, Number right) {
  if constexpr (Op == Operator::Product) {
    return left * right;
  } else if constexpr (combinationOf(Op) == Operator::Sum) {
    return left + right;
  } else {
    if (__builtin_isunordered(left, right))
      return left + right;
    // Equal numbers differ at most in the sign of zero.
    bool leftIsLess = left == right ? __builtin_signbit(left) : left < right;
    return leftIsLess == (Op == Operator::Min) ? left : right;
  }
}

template <typename Number, Operator Op>
void moveNumbers(const std::byte *const *sources, uint64_t sourceCount,
                 std::byte *const *destinations, uint64_t destinationCount,
                 uint64_t bytes, uint64_t divisor) {
  DefaultEnvironment environment;
  for (uint64_t at = 0; at < bytes; at += sizeof(Number)) {
    auto total = loadNumber<Number>(sources[0] + at);
    for (uint64_t i = 1; i < sourceCount; ++i)
      total = combineNumbers<Op>(total, loadNumber<Number>(sources[i] + at));
    if constexpr (Op == Operator::Average)
      total /= static_cast<Number>(divisor);
    total = canonical(total);
    for (uint64_t i = 0; i < destinationCount; ++i)
      storeNumber(destinations[i] + at, total);
  }
}

template <typename Real>
Mover findRealMover(Operator op) {
  switch (op) {
  case Operator::Sum:
    return moveNumbers<Real, Operator::Sum>;
  case Operator::Product:
    return moveNumbers<Real, Operator::Product>;
  case Operator::Max:
    return moveNumbers<Real, Operator::Max>;
  case Operator::Min:
    return moveNumbers<Real, Operator::Min>;
  case Operator::Average:
    return moveNumbers<Real, Operator::Average>;
  default:
    return nullptr;
  }
}

template <typename Real>
Mover findComplexMover(Operator op) {
  return op == Operator::Product ? moveNumbers<Complex<Real>, Operator::Product>
                                 : nullptr;
}

} // namespace

Mover findScalarMover(Reduction reduction) {
  switch (reduction.type) {
  case ElementType::F128:
    return findRealMover<Quad>(reduction.op);
  case ElementType::F80:
    return findRealMover<long double>(reduction.op);
  case ElementType::C64:
    return findComplexMover<float>(reduction.op);
  case ElementType::C128:
    return findComplexMover<double>(reduction.op);
  default:
    return nullptr;
  }
}

} // namespace ccc
