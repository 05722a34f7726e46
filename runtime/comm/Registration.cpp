#include "runtime/comm/Registration.h"

#include "runtime/base/Spelling.h"
#include "runtime/comm/Communicator.h"
#include "runtime/network/Network.h"

#include <bit>

namespace ccc {

/// A handle is a registration's number, and points to nothing.
static constexpr uint64_t kIgnoredNumber = UINT64_MAX;

static bool isHostMemory(const DeviceCalls *gpu, const void *buffer) {
  MemoryKind kind =
      gpu ? gpu->device().classify(buffer).kind : MemoryKind::Host;
  return kind == MemoryKind::Host || kind == MemoryKind::PinnedHost;
}

Registration::Registration(Communicator &communicator)
    : registry(communicator.gpu() ? communicator.gpu()->registry() : nullptr),
      adoptions(communicator.network() ? &communicator.network()->adoptions()
                                       : nullptr) {}

Registration Registration::of(Communicator &communicator, void *buffer,
                              uint64_t bytes, void **handle) {
  Registration result(communicator);
  result.change = {.buffer = buffer, .bytes = bytes};
  if (result.adoptions && bytes && isHostMemory(communicator.gpu(), buffer))
    result.hostMemory = {static_cast<std::byte *>(buffer), bytes};
  result.handle = handle;
  return result;
}

Result<Registration> Registration::ending(Communicator &communicator,
                                          void *handle) {
  auto number = std::bit_cast<uint64_t>(handle);
  Registration result(communicator);
  bool isKnown = result.registry    ? result.registry->contains(number)
                 : result.adoptions ? result.adoptions->contains(number)
                                    : number == kIgnoredNumber;
  if (!isKnown)
    return makeError(cccInvalidArgument, "cccCommDeregister: handle is ",
                     hexadecimal(handle),
                     ", which is not registered with this communicator");
  result.change = {.ending = number};
  return result;
}

Status Registration::takeStep(int step) const {
  if (step == 0) {
    if (registry)
      registry->announce(change);
    return {};
  }
  if (step == 1)
    return registry ? registry->map() : Status();
  return conclude();
}

Status Registration::conclude() const {
  if (adoptions && change.ending)
    adoptions->end(change.ending);
  Result<uint64_t> number = registry    ? registry->conclude()
                            : adoptions ? adoptions->newNumber()
                                        : kIgnoredNumber;
  return number.map([this](uint64_t value) {
    if (change.ending)
      return;
    if (adoptions)
      adoptions->begin(value, hostMemory);
    *handle = std::bit_cast<void *>(value);
  });
}

} // namespace ccc
