// How a call to a test driver fails.

#ifndef CCC_EMULATOR_DRIVER_ERROR_H
#define CCC_EMULATOR_DRIVER_ERROR_H

#include <tl/expected.hpp>

#include <string_view>

namespace ccc::emulator {

/// Each vendor has a table of its numbers for these.
enum class Error {
  InvalidValue,
  OutOfMemory,
  NotInitialized,
  NoDevice,
  InvalidDevice,
  InvalidImage,
  InvalidContext,
  NoBinaryForGpu,
  PeerAccessUnsupported,
  InvalidPtx,
  InvalidHandle,
  IllegalState,
  NotFound,
  NotReady,
  LaunchOutOfResources,
  PeerAccessAlreadyEnabled,
  ContextIsDestroyed,
  AlreadyRegistered,
  NotRegistered,
  LaunchFailed,
  NotPermitted,
  NotSupported,
  CaptureUnsupported,
  CaptureInvalidated,
  CaptureMerge,
  CaptureUnmatched,
  CaptureUnjoined,
  CaptureIsolation,
  CaptureImplicit,
  CapturedEvent,
  CaptureWrongThread,
};

template <typename T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;
using Failure = tl::unexpected<Error>;

/// For a call that a correct program never makes: reports and counts it. A
/// plain Failure is for what such a program may meet.
Failure brokenRule(Error error, std::string_view rule);

} // namespace ccc::emulator

#define CCC_TRY(expression)                                                    \
  do {                                                                         \
    if (auto tried = (expression); !tried)                                     \
      return ::ccc::emulator::Failure(tried.error());                          \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define CCC_TAKE(name, expression)                                             \
  auto name##Result = (expression);                                            \
  if (!name##Result)                                                           \
    return ::ccc::emulator::Failure(name##Result.error());                     \
  auto &name = *name##Result
// NOLINTEND(bugprone-macro-parentheses)

#endif // CCC_EMULATOR_DRIVER_ERROR_H
