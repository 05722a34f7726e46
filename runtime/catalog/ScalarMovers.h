// The movers that no bundle holds: those of f128 and f80, and complex products.
//
// No vector unit has the two wide floats, and binary128 needs the C++
// compiler's support library, while a bundle's code may depend on nothing. So
// they are part of libccc, and the same on every instruction-set level.

#ifndef CCC_RUNTIME_CATALOG_SCALARMOVERS_H
#define CCC_RUNTIME_CATALOG_SCALARMOVERS_H

#include "format/Movers.h"

namespace ccc {

/// Of the general shape. Null for any other reduction.
Mover findScalarMover(Reduction reduction);

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_SCALARMOVERS_H
