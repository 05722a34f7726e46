// The C boundary: errors become a code, a last message and, if NCCL_DEBUG asks,
// a line on stderr. Messages get their function's name here.

#ifndef CCC_INTEGRATIONS_NCCL_BOUNDARY_H
#define CCC_INTEGRATIONS_NCCL_BOUNDARY_H

#include "integrations/nccl/Abi.h"

#include <exception>

namespace ccc::nccl {

/// libccc's last error on this thread, or that of `comm`.
[[gnu::cold]] tl::unexpected<Error> lastErrorOfCcc(cccResult_t code,
                                                   cccComm_t comm = nullptr);
inline Status check(cccResult_t result) {
  return result == cccSuccess ? Status() : lastErrorOfCcc(result);
}

[[gnu::cold]] tl::unexpected<Error> isNull(std::string_view argument);
[[gnu::cold]] tl::unexpected<Error> notOffered(std::string_view feature);
[[gnu::cold]] tl::unexpected<Error> toError(const std::exception &) noexcept;

/// `body` returns a Status.
template <typename Body>
Status catchExceptions(Body &&body) {
  try {
    return body();
  } catch (const std::exception &exception) {
    return toError(exception);
  }
}

/// Keeps the message, and returns the code. `function` may start with its `p`.
[[gnu::cold]] cccResult_t report(const char *function,
                                 const Error &error) noexcept;
/// This thread's or, if it has had none, the process's. It lasts until this
/// thread's next call.
const char *lastMessage();

/// The whole of an exported function.
template <typename Body>
cccResult_t atBoundary(const char *function, Body &&body) {
  Status status = catchExceptions(body);
  return status ? cccSuccess : report(function, status.error());
}

} // namespace ccc::nccl

#endif // CCC_INTEGRATIONS_NCCL_BOUNDARY_H
