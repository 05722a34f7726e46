// Errors travel as values, and become a code and a message at the C boundary.

#ifndef CCC_RUNTIME_BASE_ERROR_H
#define CCC_RUNTIME_BASE_ERROR_H

#include "format/Text.h"
#include "runtime/include/ccc.h"

#include <tl/expected.hpp>

#include <string>

namespace ccc {

struct Error {
  cccResult_t code = cccInternalError;
  std::string message;
};

template <typename T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;

template <typename... Pieces>
[[gnu::cold]] tl::unexpected<Error> makeError(cccResult_t code,
                                              const Pieces &...pieces) {
  return tl::unexpected(Error{code, concat(pieces...)});
}

} // namespace ccc

#endif // CCC_RUNTIME_BASE_ERROR_H
