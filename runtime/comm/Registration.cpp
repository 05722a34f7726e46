#include "runtime/comm/Registration.h"

#include "runtime/base/Spelling.h"

#include <bit>

namespace ccc {

/// A handle is a registration's number, and points to nothing.
static constexpr uint64_t kIgnoredNumber = UINT64_MAX;

Registration Registration::of(Registry *registry, const void *buffer,
                              uint64_t bytes, void **handle) {
  Registration result;
  result.registry = registry;
  result.change = {.buffer = buffer, .bytes = bytes};
  result.handle = handle;
  return result;
}

Result<Registration> Registration::ending(Registry *registry, void *handle) {
  auto number = std::bit_cast<uint64_t>(handle);
  if (registry ? !registry->contains(number) : number != kIgnoredNumber)
    return makeError(cccInvalidArgument, "cccCommDeregister: handle is ",
                     hexadecimal(handle),
                     ", which is not registered with this communicator");
  Registration result;
  result.registry = registry;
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
  Result<uint64_t> number = registry ? registry->conclude() : kIgnoredNumber;
  return number.map([this](uint64_t value) {
    if (handle)
      *handle = std::bit_cast<void *>(value);
  });
}

} // namespace ccc
