#include "runtime/device/cuda/Nvml.h"

#if CCC_HAS_NVML

#include "runtime/base/Log.h"

#include <nvml.h>

namespace ccc::device {
namespace {

class Nvml : public EntryTable {
public:
  using EntryTable::EntryTable;

  /// Once for each process: starting takes long, so it is never shut down.
  static const Nvml *installed() {
    static const Nvml *const kInstance = []() -> const Nvml * {
      Result<Library> library = Library::load({"libnvidia-ml.so.1"});
      auto nvml = library ? std::make_unique<Nvml>(*library) : nullptr;
      if (nvml && nvml->start())
        return nvml.release();
      log(LogLevel::Info, "NVML cannot be used, so NVLink is not detected");
      return nullptr;
    }();
    return kInstance;
  }

  bool start() const {
    return checkComplete() && init.function() == NVML_SUCCESS;
  }

  NvmlPath pathBetween(const DeviceId &from, const DeviceId &to) const {
    nvmlDevice_t first = find(from);
    nvmlDevice_t second = find(to);
    if (!first || !second)
      return {};
    auto can = [&](nvmlGpuP2PCapsIndex_t what) {
      nvmlGpuP2PStatus_t status = NVML_P2P_STATUS_UNKNOWN;
      return getPeerStatus.function(first, second, what, &status) ==
                 NVML_SUCCESS &&
             status == NVML_P2P_STATUS_OK;
    };
    auto capability = capabilityOf(first);
    return {can(NVML_P2P_CAPS_INDEX_READ) && can(NVML_P2P_CAPS_INDEX_WRITE),
            can(NVML_P2P_CAPS_INDEX_NVLINK),
            capability && capability == capabilityOf(second)};
  }

private:
  nvmlDevice_t find(const DeviceId &id) const {
    std::string uuid = "GPU";
    size_t start = 0;
    for (size_t digits : {8, 4, 4, 4, 12}) {
      uuid += concat('-', std::string_view(&id[start], digits));
      start += digits;
    }
    nvmlDevice_t device = nullptr;
    return getHandle.function(uuid.c_str(), &device) == NVML_SUCCESS ? device
                                                                     : nullptr;
  }

  std::optional<std::pair<int, int>> capabilityOf(nvmlDevice_t device) const {
    std::pair<int, int> version;
    if (getCapability.function(device, &version.first, &version.second) !=
        NVML_SUCCESS)
      return std::nullopt;
    return version;
  }

  Entry<decltype(&nvmlInit_v2)> init = required("nvmlInit_v2");
  Entry<decltype(&nvmlDeviceGetHandleByUUID)> getHandle =
      required("nvmlDeviceGetHandleByUUID");
  Entry<decltype(&nvmlDeviceGetP2PStatus)> getPeerStatus =
      required("nvmlDeviceGetP2PStatus");
  Entry<decltype(&nvmlDeviceGetCudaComputeCapability)> getCapability =
      required("nvmlDeviceGetCudaComputeCapability");
};

} // namespace

NvmlPath askNvml(const Library &driver, const DeviceId &from,
                 const DeviceId &to) {
  if (driver.isTestDriver()) {
    Nvml emulated(driver);
    return emulated.start() ? emulated.pathBetween(from, to) : NvmlPath{};
  }
  const Nvml *nvml = Nvml::installed();
  return nvml ? nvml->pathBetween(from, to) : NvmlPath{};
}

} // namespace ccc::device

#else

ccc::device::NvmlPath ccc::device::askNvml(const Library &, const DeviceId &,
                                           const DeviceId &) {
  return {};
}

#endif
