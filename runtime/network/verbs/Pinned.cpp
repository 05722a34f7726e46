#include "runtime/network/verbs/Pinned.h"

#include <bit>

namespace ccc::net::verbs {

static ibv_mr *registerWith(ibv_pd *domain, const DeviceMemoryRange &memory,
                            bool onDevice) {
  int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
  // A flush reads, and must not pass writes: so a GPU's are strictly ordered.
  if (onDevice)
    access |= IBV_ACCESS_REMOTE_READ;
  if (memory.dmabuf >= 0) {
    errno = EOPNOTSUPP;
    return api().regDmabufMr
               ? api().regDmabufMr(domain, 0, memory.bytes, memory.address,
                                   memory.dmabuf, access)
               : nullptr;
  }
  auto *start = std::bit_cast<void *>(memory.address);
  // This call drops the flag if the kernel does not know it.
  if (!onDevice && api().regMrIova2)
    return api().regMrIova2(domain, start, memory.bytes, memory.address,
                            access | IBV_ACCESS_RELAXED_ORDERING);
  return api().regMr(domain, start, memory.bytes, access);
}

Result<std::unique_ptr<Region>> Pinned::ofHost(std::span<const Rail> rails,
                                               std::span<std::byte> memory) {
  return pin(rails, {reinterpret_cast<uintptr_t>(memory.data()), memory.size()},
             false);
}

Result<std::unique_ptr<Region>>
Pinned::ofDevice(std::span<const Rail> rails, const DeviceMemoryRange &memory) {
  return pin(rails, memory, true);
}

Result<std::unique_ptr<Region>> Pinned::pin(std::span<const Rail> rails,
                                            const DeviceMemoryRange &memory,
                                            bool onDevice) {
  auto pinned = std::make_unique<Pinned>(memory, onDevice);
  for (const Rail &rail : rails) {
    if (memory.bytes == 0 || pinned->find(rail))
      continue;
    Owned<ibv_mr> keys(
        registerWith(rail.adapter->domain.get(), memory, onDevice));
    if (int error = errno; !keys)
      return makeError(cccSystemError, rail.name, ": cannot register ",
                       memory.bytes, " bytes of ", onDevice ? "GPU" : "host",
                       " memory: ", describePinningErrno(error));
    pinned->registrations.push_back(std::move(keys));
  }
  return pinned;
}

const ibv_mr *Pinned::keysFor(const Rail &rail,
                              std::span<const std::byte> memory) const {
  uint64_t offset = reinterpret_cast<uintptr_t>(memory.data()) - address;
  if (offset > bytes || memory.size() > bytes - offset)
    return nullptr;
  return find(rail);
}

const ibv_mr *Pinned::find(const Rail &rail) const {
  for (const Owned<ibv_mr> &keys : registrations)
    if (keys->pd == rail.adapter->domain.get())
      return keys.get();
  return nullptr;
}

} // namespace ccc::net::verbs
