#include "runtime/network/plugin/Rendezvous.h"

#include "runtime/base/System.h"

#include <thread>

namespace ccc::net::plugin {
namespace {

using namespace std::chrono_literals;

Status tryOnDevice(const Context &context, uint32_t device,
                   const Memory &memory) {
  Rendezvous rendezvous(context, device);
  abi::Handle handle{};
  CommPair pair;
  Status status = rendezvous.listen(handle);
  for (auto deadline = Clock::now() + 10s; status && !pair.isComplete();) {
    if (Clock::now() > deadline)
      return makeError(cccSystemError, "it cannot connect to itself");
    std::this_thread::yield();
    status = rendezvous.join(pair, handle, kFrameBytes);
  }
  return status.and_then([&] { return pair.out->enrol(memory); }).and_then([&] {
    return pair.in->enrol(memory);
  });
}

} // namespace

Rendezvous::~Rendezvous() {
  if (listener && !context.isInherited())
    context.net.closeListen(listener);
}

Status Rendezvous::listen(abi::Handle &own) {
  void *made = nullptr;
  return context
      .check(context.net.listen(context.handle, device, &own, &made), "listen")
      .map([&] { listener = made; });
}

Status Rendezvous::join(CommPair &pair, abi::Handle &peers,
                        size_t longestPiece) {
  auto keep = [&](std::unique_ptr<Comm> &comm, Comm::Way way, void *made) {
    if (made)
      comm = std::make_unique<Comm>(context, way, made, longestPiece);
  };
  if (!pair.out) {
    void *made = nullptr, *offload = nullptr;
    abi::Code code =
        context.net.connect(context.handle, device, &peers, &made, &offload);
    if (Status status = context.check(code, "connect"); !status)
      return status;
    keep(pair.out, Comm::Way::Out, made);
  }
  if (!pair.in) {
    void *made = nullptr, *offload = nullptr;
    abi::Code code = context.net.accept(listener, &made, &offload);
    if (Status status = context.check(code, "accept"); !status)
      return status;
    keep(pair.in, Comm::Way::In, made);
  }
  return {};
}

Status tryToRegister(const Context &context, const Memory &memory) {
  for (uint32_t device = 0; device < context.devices().size(); ++device)
    if (Status status = tryOnDevice(context, device, memory); !status)
      return makeError(cccSystemError, context.devices()[device].name, ": ",
                       status.error().message);
  return {};
}

} // namespace ccc::net::plugin
