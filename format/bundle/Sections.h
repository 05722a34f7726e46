// The contents of a bundle's sections, as docs/bundles.md lays them out.
// Decoders take any bytes, and their errors are clauses for decodeBundle.

#ifndef CCC_FORMAT_BUNDLE_SECTIONS_H
#define CCC_FORMAT_BUNDLE_SECTIONS_H

#include "format/Bundle.h"

#include <tl/expected.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace ccc::bundle {

/// Everything but bytecode, proofs, images and source texts.
std::string encodeManifest(const Bundle &bundle);
tl::expected<Bundle, std::string> decodeManifest(std::string_view bytes);

/// A program's code and tables. Decoding does not verify them.
std::string encodeBytecode(const Program &program);
tl::expected<void, std::string> decodeBytecode(std::string_view bytes,
                                               Program &program);

std::string encodeProofs(const std::vector<ProvenShape> &proofs);
std::string encodeWindows(const std::vector<ProvenShape> &proofs);
/// Leaves out proofs of shapes that this version cannot express. `windows` is
/// empty if the bundle has none.
tl::expected<std::vector<ProvenShape>, std::string>
decodeProofs(std::string_view bytes, std::string_view windows,
             const Program &program);

} // namespace ccc::bundle

#endif // CCC_FORMAT_BUNDLE_SECTIONS_H
