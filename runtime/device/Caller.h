// Calls a driver for one GPU, and words its errors.
//
// `Context` is CudaContext or HipContext. It has `api`, the table of the
// driver's entries, and `enter` and `leave`, between which the thread's calls
// go to that GPU.

#ifndef CCC_RUNTIME_DEVICE_CALLER_H
#define CCC_RUNTIME_DEVICE_CALLER_H

#include "runtime/device/Library.h"

#include <memory>
#include <utility>

namespace ccc::device {

/// For a call that may well fail. The application does not see the failure.
template <typename Api, typename Pointer, typename... Arguments>
typename Api::Code attempt(const Api &api, const Entry<Pointer> &entry,
                           Arguments... arguments) {
  typename Api::Code code = entry.function(arguments...);
  if (code != Api::kSuccess)
    api.forgetError();
  return code;
}

/// "cuda:0 (NVIDIA H100): cuMemAlloc_v2 failed with CUDA_ERROR_... (...)".
template <typename Api>
[[gnu::cold]] tl::unexpected<Error>
makeDriverError(const Api &api, std::string_view device, const char *call,
                typename Api::Code code) {
  return makeError(cccDeviceError, device, ": ", call, " failed with ",
                   api.explain(code));
}

template <typename Api, typename Pointer, typename... Arguments>
Status callDriver(const Api &api, std::string_view device,
                  const Entry<Pointer> &entry, Arguments... arguments) {
  typename Api::Code code = attempt(api, entry, arguments...);
  if (code == Api::kSuccess)
    return {};
  return makeDriverError(api, device, entry.name, code);
}

/// While it lives, this thread may allocate, synchronise and query without
/// invalidating a capture.
template <typename Api>
class RelaxedCapture {
public:
  explicit RelaxedCapture(const Api &api) : api(api), exchanged(exchange()) {}
  RelaxedCapture(const RelaxedCapture &) = delete;
  RelaxedCapture &operator=(const RelaxedCapture &) = delete;
  ~RelaxedCapture() {
    if (exchanged)
      exchange();
  }

private:
  bool exchange() {
    return attempt(api, api.exchangeCaptureMode, &mode) == Api::kSuccess;
  }

  const Api &api;
  typename Api::CaptureMode mode = Api::kCaptureRelaxed;
  bool exchanged;
};

template <typename Context>
class Caller {
public:
  using Api = typename Context::Api;

  Caller(std::unique_ptr<Context> context, std::string name)
      : context(std::move(context)), api(this->context->api),
        name(std::move(name)) {}

  /// Within `inContext` or `aside`.
  template <typename Pointer, typename... Arguments>
  Status call(const Entry<Pointer> &entry, Arguments... arguments) const {
    return callDriver(api, name, entry, arguments...);
  }

  /// Runs `work`, which returns a Result, with this GPU current.
  template <typename Work>
  auto inContext(Work work) const -> decltype(work()) {
    auto previous = context->enter(name);
    if (!previous)
      return tl::unexpected(std::move(previous.error()));
    Leaver leaver{*context, *previous};
    return work();
  }

  /// The same, for work that is no part of any capture.
  template <typename Work>
  auto aside(Work work) const {
    return inContext([&] {
      RelaxedCapture relaxed(api);
      return work();
    });
  }

  template <typename Pointer, typename... Arguments>
  Status callInContext(const Entry<Pointer> &entry,
                       Arguments... arguments) const {
    return inContext([&] { return call(entry, arguments...); });
  }

  template <typename Pointer, typename... Arguments>
  Status callAside(const Entry<Pointer> &entry, Arguments... arguments) const {
    return aside([&] { return call(entry, arguments...); });
  }

  /// For destructors: does nothing if the resource went with its context, or
  /// belongs to a parent process.
  template <typename Pointer, typename Handle>
  void release(const Entry<Pointer> &entry, Handle handle) const {
    if (context->isAlive())
      (void)callAside(entry, handle);
  }

  const std::unique_ptr<Context> context;
  const Api &api;
  const std::string name;

private:
  struct Leaver {
    ~Leaver() { context.leave(previous); }

    const Context &context;
    typename Context::Previous previous;
  };
};

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_CALLER_H
