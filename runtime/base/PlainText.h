// Text files as people's editors save them.

#ifndef CCC_RUNTIME_BASE_PLAINTEXT_H
#define CCC_RUNTIME_BASE_PLAINTEXT_H

#include <tl/expected.hpp>

#include <string>

namespace ccc {

/// UTF-8 with plain line ends, blanks and quotes. An error is a clause to
/// follow the file's name.
tl::expected<std::string, std::string> toPlainText(std::string bytes);

} // namespace ccc

#endif // CCC_RUNTIME_BASE_PLAINTEXT_H
