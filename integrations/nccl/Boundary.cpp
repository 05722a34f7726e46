#include "integrations/nccl/Boundary.h"

#include "integrations/nccl/Variables.h"
#include "runtime/base/Log.h"
#include "runtime/base/PerThread.h"
#include "runtime/bootstrap/PerProcess.h"

#include <array>
#include <mutex>

namespace ccc::nccl {
namespace {

struct ThreadMessages {
  std::string own;
  /// A copy of the process's, which another thread may replace.
  std::string borrowed;
};

struct ProcessMessage {
  std::mutex mutex;
  std::string text;
};

/// libccc names its own functions and enums, which the caller has never seen.
std::string respell(std::string text) {
  constexpr auto kNames = std::to_array<std::array<std::string_view, 2>>({
      {"cccCommSubset", "ncclCommShrink"},
      {"cccCommInitRankConfig", "ncclCommInitRank"},
      {"cccDeviceAlloc", "ncclMemAlloc"},
      {"cccDeviceFree", "ncclMemFree"},
  });
  for (const auto &[from, to] : kNames)
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;)
      text.replace(at, from.size(), to);
  for (size_t at = 0; (at = text.find("ccc", at)) != std::string::npos; ++at)
    if (char next = text[at + 3];
        next >= 'A' && next <= 'Z' && (at == 0 || text[at - 1] == ' '))
      text.replace(at, 3, "nccl");
  return text;
}

void keep(std::string_view function, const Error &error) {
  if (function.starts_with('p'))
    function.remove_prefix(1);
  std::string text = error.message.starts_with("nccl")
                         ? error.message
                         : concat(function, ": ", error.message);
  // Polling for an error finds the same one again and again.
  bool isNew = std::exchange(perThread<ThreadMessages>().own, text) != text;
  if (isNew && readVerbosity() >= Verbosity::Warn)
    writeLogLine(text);
  auto &process = perProcess<ProcessMessage>();
  std::lock_guard lock(process.mutex);
  process.text = std::move(text);
}

} // namespace

tl::unexpected<Error> lastErrorOfCcc(cccResult_t code, cccComm_t comm) {
  return makeError(code, respell(cccGetLastError(comm)));
}

tl::unexpected<Error> isNull(std::string_view argument) {
  return makeError(cccInvalidArgument, argument, " is NULL");
}

tl::unexpected<Error> notOffered(std::string_view feature) {
  return makeError(cccInvalidUsage, "ccc, which stands in for ", kVendor.name,
                   ", does not offer ", feature);
}

tl::unexpected<Error> toError(const std::exception &exception) noexcept {
  try {
    return makeError(cccSystemError, exception.what());
  } catch (const std::bad_alloc &) {
    // Short enough for a string to hold without allocating.
    return tl::unexpected(Error{cccSystemError, "out of memory"});
  }
}

cccResult_t report(const char *function, const Error &error) noexcept {
  if (error.code != cccInProgress)
    // Without memory for the message, the code must do.
    std::ignore = catchExceptions([&] {
      keep(function, error);
      return Status();
    });
  return error.code;
}

const char *lastMessage() {
  auto &thread = perThread<ThreadMessages>();
  if (!thread.own.empty())
    return thread.own.c_str();
  std::ignore = catchExceptions([&] {
    auto &process = perProcess<ProcessMessage>();
    std::lock_guard lock(process.mutex);
    thread.borrowed = process.text;
    return Status();
  });
  return thread.borrowed.c_str();
}

} // namespace ccc::nccl
