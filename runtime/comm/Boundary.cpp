#include "runtime/comm/Boundary.h"

#include "runtime/base/PerThread.h"
#include "runtime/comm/Group.h"

#include <new>
#include <system_error>

namespace ccc {
namespace {

struct LastError {
  std::string message;
};

/// Short enough for a string to hold without allocating.
constexpr const char *kOutOfMemory = "out of memory";

} // namespace

Error toError(const std::exception &exception) noexcept {
  if (dynamic_cast<const std::bad_alloc *>(&exception))
    return {cccSystemError, kOutOfMemory};
  bool fromSystem = dynamic_cast<const std::system_error *>(&exception);
  try {
    return {fromSystem ? cccSystemError : cccInternalError, exception.what()};
  } catch (const std::bad_alloc &) {
    return {cccSystemError, kOutOfMemory};
  }
}

cccResult_t report(Error &&error) noexcept {
  perThread<LastError>().message = std::move(error.message);
  return error.code;
}

cccResult_t refuse(Error &&error) noexcept {
  return atBoundary([&error]() -> Status {
    if (Group *group = Group::ifOpen())
      group->spoil(error);
    return tl::unexpected(std::move(error));
  });
}

Status checkSize(std::string_view function, std::string_view argument,
                 size_t size, size_t first, size_t expected) {
  if (size >= first)
    return {};
  return makeError(cccInvalidArgument, function, ": ", argument, "->size is ",
                   size, ", but the structure has ", expected, " bytes");
}

const std::string &lastErrorMessage() { return perThread<LastError>().message; }

} // namespace ccc
