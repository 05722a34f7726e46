// What `ccc inspect` says about a decoded bundle.

#ifndef CCC_TOOLS_CCC_BUNDLEREPORT_H
#define CCC_TOOLS_CCC_BUNDLEREPORT_H

#include "format/Bundle.h"

#include <string>

namespace ccc {

/// Summarises the proofs.
std::string reportAsText(const Bundle &bundle);
/// Lists every proof. Bytes that are not UTF-8 become U+FFFD.
std::string reportAsJson(const Bundle &bundle);

} // namespace ccc

#endif // CCC_TOOLS_CCC_BUNDLEREPORT_H
