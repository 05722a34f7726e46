// The movers for one type and operator.

#ifndef CCC_RUNTIME_ENGINE_MOVERSET_H
#define CCC_RUNTIME_ENGINE_MOVERSET_H

#include "format/Movers.h"

#include <array>

namespace ccc {

/// Each array is indexed by MoverShape.
struct MoverSet {
  std::array<Mover, kMoverShapes> copy{};
  std::array<Mover, kMoverShapes> reduce{};
  /// For `final` rows. Differs from `reduce` only for an average.
  std::array<Mover, kMoverShapes> finish{};
  /// Only for a pre-multiplied sum: the product, of shape Single.
  Mover multiply = nullptr;
  /// Only for a wire type, and not in older bundles: from f32, and back.
  Converter narrow = nullptr;
  Converter widen = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_MOVERSET_H
