// The functions of ccc.h for groups and requests.

#include "runtime/comm/Boundary.h"
#include "runtime/comm/Group.h"

using namespace ccc;

namespace {

cccResult_t endAsRequest(const char *function, cccRequest::Kind kind,
                         cccRequest_t *request) {
  return atBoundary(
      [&] { return Group::ofThisThread().end(function, kind, request); });
}

Status checkRequest(const char *function, cccRequest_t request) {
  return request ? Status() : tl::unexpected(nullArgument(function, "request"));
}

Status startRequest(const char *function, cccRequest_t request,
                    cccEvent_t event) {
  // Its calls would overtake those that the group holds.
  if (Group::ifOpen())
    return makeError(cccInvalidUsage, function,
                     ": this thread has an open group; call cccGroupEnd first");
  return checkRequest(function, request).and_then([&] {
    return request->start(function, event);
  });
}

} // namespace

cccResult_t cccGroupStart() {
  Group::ofThisThread().start();
  return cccSuccess;
}

cccResult_t cccGroupEnd() {
  return atBoundary([] { return Group::ofThisThread().end(); });
}

cccResult_t cccGroupEndAsync(cccRequest_t *request) {
  return endAsRequest(__func__, cccRequest::Kind::Async, request);
}

cccResult_t cccGroupEndPersistent(cccRequest_t *request) {
  return endAsRequest(__func__, cccRequest::Kind::Persistent, request);
}

cccResult_t cccRequestStart(cccRequest_t request) {
  const char *function = __func__;
  return atSubmission([&] { return startRequest(function, request, nullptr); });
}

cccResult_t cccRequestStartAfter(cccRequest_t request, cccEvent_t event) {
  const char *function = __func__;
  return atSubmission([&]() -> Status {
    if (!event)
      return tl::unexpected(nullArgument(function, "event"));
    return startRequest(function, request, event);
  });
}

cccResult_t cccRequestTest(cccRequest_t request, int *done) {
  const char *function = __func__;
  return atBoundary([&]() -> Status {
    if (!done)
      return tl::unexpected(nullArgument(function, "done"));
    // Also after an error, so that a loop that ignores it ends.
    *done = 1;
    return checkRequest(function, request)
        .and_then([&] { return request->test(); })
        .map([&](bool ended) { *done = ended; });
  });
}

cccResult_t cccRequestGetIdleTime(cccRequest_t request, double *seconds) {
  const char *function = __func__;
  return atBoundary([&]() -> Status {
    if (!seconds)
      return tl::unexpected(nullArgument(function, "seconds"));
    return checkRequest(function, request).map([&] {
      *seconds = std::chrono::duration<double>(request->idleTime()).count();
    });
  });
}

cccResult_t cccRequestWait(cccRequest_t request) {
  const char *function = __func__;
  return atBoundary([&] {
    return checkRequest(function, request).and_then([&] {
      return request->wait();
    });
  });
}

cccResult_t cccRequestFree(cccRequest_t request) {
  return atBoundary([&]() -> Status {
    if (!request)
      return {};
    std::unique_ptr<cccRequest> owned(request);
    Status status = request->running() ? request->wait() : Status();
    Group::ofThisThread().recycle(std::move(owned));
    return status;
  });
}
