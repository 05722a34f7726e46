#include "runtime/comm/Registration.h"

#include "runtime/base/Spelling.h"
#include "runtime/comm/Boundary.h"
#include "runtime/comm/Communicator.h"
#include "runtime/gpu/Registry.h"
#include "runtime/network/Network.h"

#include <bit>

namespace ccc {

static bool isHostMemory(const DeviceCalls *gpu, const void *buffer) {
  MemoryKind kind =
      gpu ? gpu->device().classify(buffer).kind : MemoryKind::Host;
  return kind == MemoryKind::Host || kind == MemoryKind::PinnedHost;
}

Result<Registration> Registration::of(Communicator &communicator, void *buffer,
                                      uint64_t bytes, void **handle) {
  Registration result(communicator);
  result.handle = handle;
  if (bytes == 0)
    return result;
  auto *start = static_cast<std::byte *>(buffer);
  auto allocation = pinHostAllocation(reinterpret_cast<uintptr_t>(buffer));
  if (allocation)
    if (uint64_t room = std::to_address(allocation->memory.end()) - start;
        bytes > room)
      return makeError(cccInvalidArgument, "cccCommRegister: size is ", bytes,
                       ", but the allocation of cccHostAlloc ends ",
                       counted(room, "byte"), " after buff");
  result.buffer = {{start, bytes}, std::move(allocation)};
  result.isOnHost = isHostMemory(communicator.gpu(), buffer);
  return result;
}

Result<Registration> Registration::ending(Communicator &communicator,
                                          void *handle) {
  Registration result(communicator);
  // A handle is a registration's number, and points to nothing.
  result.ended = std::bit_cast<uint64_t>(handle);
  if (!communicator.hostRegistry().contains(result.ended))
    return makeError(cccInvalidArgument, "cccCommDeregister: handle is ",
                     hexadecimal(handle),
                     ", which is not registered with this communicator");
  return result;
}

Registry *Registration::gpuRegistry() const {
  return communicator->gpu() ? communicator->gpu()->registry() : nullptr;
}

Status Registration::takeStep(int step) const {
  Status status = catchExceptions([&] {
    return step == 0   ? announce()
           : step == 1 ? map()
           : step == 2 ? communicator->hostRegistry().mapFiles()
                       : conclude();
  });
  // Peers must not wait for the other steps.
  return status ? status : tl::unexpected(communicator->fail(status.error()));
}

Status Registration::announce() const {
  HostRegistry &host = communicator->hostRegistry();
  Status status = ended ? host.announceEnd(ended) : host.announce(buffer);
  if (status && gpuRegistry())
    gpuRegistry()->announce(
        {host.number(), ended != 0, buffer.bytes.data(), buffer.bytes.size()});
  return status;
}

Status Registration::map() const {
  Status status = gpuRegistry() ? gpuRegistry()->map() : Status();
  return status ? communicator->hostRegistry().sendFile() : status;
}

Status Registration::conclude() const {
  HostRegistry &host = communicator->hostRegistry();
  net::Network *network = communicator->network();
  if (network && ended)
    network->adoptions().end(ended);
  Status status = host.conclude();
  if (status && gpuRegistry())
    status = gpuRegistry()->conclude();
  if (!status || ended)
    return status;
  if (network && isOnHost)
    network->adoptions().begin(host.number(), buffer.bytes);
  *handle = std::bit_cast<void *>(host.number());
  return {};
}

} // namespace ccc
