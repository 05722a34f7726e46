// The bundle that the build compiled from schedules/, embedded in the program.

#ifndef CCC_RUNTIME_CATALOG_BUILTINBUNDLE_H
#define CCC_RUNTIME_CATALOG_BUILTINBUNDLE_H

#include <string_view>

namespace ccc {

/// The file's bytes, for `decodeBundle`. They live as long as the program.
std::string_view builtinBundleBytes();

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_BUILTINBUNDLE_H
