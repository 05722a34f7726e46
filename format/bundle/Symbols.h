// What the compiler and a bundle's reader agree on about kernels' symbols.

#ifndef CCC_FORMAT_BUNDLE_SYMBOLS_H
#define CCC_FORMAT_BUNDLE_SYMBOLS_H

#include "format/kernel/Launch.h"

namespace ccc::bundle {

/// A straight-line kernel's symbol ends as the general kernel's does, in the
/// version of their contract.
inline constexpr std::string_view kStraightSuffix =
    kernel::kGeneralKernel.substr(kernel::kGeneralKernel.rfind('_'));

} // namespace ccc::bundle

#endif // CCC_FORMAT_BUNDLE_SYMBOLS_H
