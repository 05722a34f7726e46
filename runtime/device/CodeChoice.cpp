#include "runtime/device/CodeChoice.h"

#include "runtime/base/Spelling.h"

#include <algorithm>
#include <charconv>

namespace ccc::device {
namespace {

/// 86 for "sm_86", if the prefix is "sm_".
std::optional<unsigned> capabilityOf(std::string_view target,
                                     std::string_view prefix) {
  if (!target.starts_with(prefix))
    return std::nullopt;
  unsigned number = 0;
  const char *end = target.data() + target.size();
  auto parsed = std::from_chars(target.data() + prefix.size(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end)
    return std::nullopt;
  return number;
}

/// Lower is better. Nothing if the device cannot run the code.
std::optional<unsigned> distance(std::string_view code,
                                 std::string_view device) {
  if (code == device)
    return 0;
  std::optional<unsigned> own = capabilityOf(device, "sm_");
  if (!own)
    return std::nullopt;
  constexpr unsigned kMinors = 10;
  std::optional<unsigned> cubin = capabilityOf(code, "sm_");
  if (cubin && *cubin <= *own && *cubin / kMinors == *own / kMinors)
    return *own - *cubin;
  std::optional<unsigned> ptx = capabilityOf(code, "compute_");
  if (ptx && *ptx <= *own)
    return kMinors + *own - *ptx;
  return std::nullopt;
}

/// An NVIDIA GPU with no target of its own runs that of an older one.
std::string_view targetToCompile(std::string_view device) {
  std::optional<unsigned> own = capabilityOf(device, "sm_");
  for (std::string_view target : {"sm_100", "sm_90", "sm_80"})
    if (own && *capabilityOf(target, "sm_") <= *own)
      return target;
  return device;
}

} // namespace

Result<std::vector<const CodeObject *>>
rankCodeObjects(std::span<const CodeObject> objects, const DeviceInfo &device) {
  std::vector<const CodeObject *> usable;
  std::vector<std::string_view> targets;
  for (const CodeObject &object : objects) {
    targets.push_back(object.target);
    if (distance(object.target, device.target))
      usable.push_back(&object);
  }
  if (usable.empty())
    return makeError(cccDeviceError, "the bundle has no code for ", device.name,
                     ", which is ", device.target, "; it has ",
                     targets.empty() ? "none at all" : commaSeparated(targets),
                     ". Compile it with --target ",
                     targetToCompile(device.target));
  std::ranges::sort(usable, {}, [&](const CodeObject *object) {
    return *distance(object->target, device.target);
  });
  return usable;
}

} // namespace ccc::device
