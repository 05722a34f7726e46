// The C boundary: exceptions become errors, and errors become a code and this
// thread's last message.

#ifndef CCC_RUNTIME_COMM_BOUNDARY_H
#define CCC_RUNTIME_COMM_BOUNDARY_H

#include "runtime/base/Error.h"

#include <cstdint>
#include <cstring>
#include <exception>
#include <string>

namespace ccc {

[[gnu::cold]] Error toError(const std::exception &exception) noexcept;

/// `body` returns a Status.
template <typename Body>
[[gnu::always_inline]] inline Status catchExceptions(Body &&body) {
  try {
    return body();
  } catch (const std::exception &exception) {
    return tl::unexpected(toError(exception));
  }
}

/// Keeps the message for `lastErrorMessage`, and returns the code.
[[gnu::cold]] cccResult_t report(Error &&error) noexcept;
/// As `report`, and spoils this thread's group if it is open.
[[gnu::cold]] cccResult_t refuse(Error &&error) noexcept;
const std::string &lastErrorMessage();

/// The whole of an API function.
template <typename Body>
cccResult_t atBoundary(Body &&body) {
  Status status = catchExceptions(body);
  return status ? cccSuccess : report(std::move(status).error());
}

/// The whole of an API function that a group can hold back.
template <typename Body>
cccResult_t atSubmission(Body &&body) {
  Status status = catchExceptions(body);
  return status ? cccSuccess : refuse(std::move(status).error());
}

/// For the `size` of a structure that had `first` bytes in its first version. A
/// larger one is a later version's, whose other fields are ignored.
Status checkSize(std::string_view function, std::string_view argument,
                 size_t size, size_t first, size_t expected);

/// C lets a caller pass any integer as an enum, and C++ does not let us read
/// such a value as one.
template <typename Enum>
uint32_t bitsOf(const Enum &value) {
  uint32_t bits = 0;
  static_assert(sizeof value == sizeof bits);
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

} // namespace ccc

#endif // CCC_RUNTIME_COMM_BOUNDARY_H
