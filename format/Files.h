// Reading and writing whole files. Every error starts with the path.

#ifndef CCC_FORMAT_FILES_H
#define CCC_FORMAT_FILES_H

#include <tl/expected.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace ccc {

/// Fails if there are more than `limit` bytes. A pipe is read to its end.
tl::expected<std::string, std::string> readFile(const std::string &path,
                                                uint64_t limit);

/// Replaces the file in one step, so that a failure leaves the earlier one
/// whole. A symbolic link is followed and stays a link. A device or a pipe,
/// which cannot be replaced, is written to directly.
tl::expected<void, std::string> writeFileAtomically(const std::string &path,
                                                    std::string_view bytes);

} // namespace ccc

#endif // CCC_FORMAT_FILES_H
