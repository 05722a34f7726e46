// What a schedule's text must pass before MLIR's parser sees it. That parser
// trusts its input: it recurses without a bound, and stops at a NUL byte.

#ifndef CCC_COMPILER_DRIVER_SCREENING_H
#define CCC_COMPILER_DRIVER_SCREENING_H

#include "format/Bundle.h"
#include "format/Diagnostic.h"

#include <optional>

namespace ccc {

/// The first thing that would crash or stall the parser. Lines end in '\n'.
std::optional<Diagnostic> findUnparsable(const SourceFile &file);

} // namespace ccc

#endif // CCC_COMPILER_DRIVER_SCREENING_H
