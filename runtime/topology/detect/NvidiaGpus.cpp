// NVIDIA's GPUs and their NVLinks, from NVML, which also sees those that
// CUDA_VISIBLE_DEVICES hides.

#include "runtime/topology/detect/Findings.h"

#if CCC_HAS_NVML

#include "runtime/device/Library.h"
#include "runtime/topology/Attributes.h"

#include <nvml.h>

#include <map>

namespace ccc::topo {
namespace {

class NvmlSurvey : public device::EntryTable {
public:
  using EntryTable::EntryTable;

  /// NVML is left running, since starting takes long and others use it too.
  std::vector<FoundDevice> findGpus() const {
    unsigned count = 0;
    if (!checkComplete() || init.function() != NVML_SUCCESS ||
        getCount.function(&count) != NVML_SUCCESS)
      return {};
    std::vector<FoundDevice> gpus;
    for (unsigned index = 0; index < count; ++index) {
      nvmlDevice_t gpu = nullptr;
      nvmlPciInfo_t pci{};
      if (getHandle.function(index, &gpu) == NVML_SUCCESS &&
          getPci.function(gpu, &pci) == NVML_SUCCESS)
        gpus.push_back({describe(gpu, index), busIdOf(pci)});
    }
    return gpus;
  }

private:
  static std::string busIdOf(const nvmlPciInfo_t &pci) {
    return formatBusId(pci.domain, pci.bus, pci.device, 0);
  }

  Element describe(nvmlDevice_t gpu, unsigned index) const {
    int major = 0, minor = 0;
    getCapability.function(gpu, &major, &minor);
    Element element{"gpu",
                    {{"dev", concat(index)},
                     {"sm", concat(10 * major + minor)},
                     {"rank", concat(index)},
                     {"gdr", isForConsumers(gpu) ? "0" : "1"}}};
    std::map<std::pair<std::string, std::string>, uint32_t> links;
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
      nvmlEnableState_t state = NVML_FEATURE_DISABLED;
      if (getLinkState.function(gpu, link, &state) == NVML_SUCCESS &&
          state == NVML_FEATURE_ENABLED)
        ++links[farEndOf(gpu, link)];
    }
    for (const auto &[end, count] : links)
      element.children.push_back({"nvlink",
                                  {{"target", end.first},
                                   {"count", concat(count)},
                                   {"tclass", end.second}}});
    return element;
  }

  /// These have no GPUDirect RDMA.
  bool isForConsumers(nvmlDevice_t gpu) const {
    nvmlBrandType_t brand = NVML_BRAND_UNKNOWN;
    getBrand.function(gpu, &brand);
    return brand == NVML_BRAND_GEFORCE || brand == NVML_BRAND_GEFORCE_RTX ||
           brand == NVML_BRAND_TITAN || brand == NVML_BRAND_TITAN_RTX;
  }

  /// Its bus id and its class. A virtual machine sees no NVSwitch's address.
  std::pair<std::string, std::string> farEndOf(nvmlDevice_t gpu,
                                               unsigned link) const {
    nvmlPciInfo_t pci{};
    bool isVisible = getFarPci.function(gpu, link, &pci) == NVML_SUCCESS;
    std::string busId = isVisible ? busIdOf(pci) : "ffff:ff:ff.0";
    nvmlIntNvLinkDeviceType_t type = NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
    if (getFarType.function)
      getFarType.function(gpu, link, &type);
    nvmlDevice_t peer = nullptr;
    if (type == NVML_NVLINK_DEVICE_TYPE_GPU ||
        (isVisible &&
         getHandleAt.function(busId.c_str(), &peer) == NVML_SUCCESS))
      return {busId, "0x030200"};
    return {busId,
            type == NVML_NVLINK_DEVICE_TYPE_IBMNPU ? "0x068001" : "0x068000"};
  }

  template <typename Pointer>
  using Entry = device::Entry<Pointer>;
  Entry<decltype(&nvmlInit_v2)> init = required("nvmlInit_v2");
  Entry<decltype(&nvmlDeviceGetCount_v2)> getCount =
      required("nvmlDeviceGetCount_v2");
  Entry<decltype(&nvmlDeviceGetHandleByIndex_v2)> getHandle =
      required("nvmlDeviceGetHandleByIndex_v2");
  Entry<decltype(&nvmlDeviceGetHandleByPciBusId_v2)> getHandleAt =
      required("nvmlDeviceGetHandleByPciBusId_v2");
  Entry<decltype(&nvmlDeviceGetPciInfo_v3)> getPci =
      required("nvmlDeviceGetPciInfo_v3");
  Entry<decltype(&nvmlDeviceGetCudaComputeCapability)> getCapability =
      required("nvmlDeviceGetCudaComputeCapability");
  Entry<decltype(&nvmlDeviceGetBrand)> getBrand =
      required("nvmlDeviceGetBrand");
  Entry<decltype(&nvmlDeviceGetNvLinkState)> getLinkState =
      required("nvmlDeviceGetNvLinkState");
  Entry<decltype(&nvmlDeviceGetNvLinkRemotePciInfo_v2)> getFarPci =
      required("nvmlDeviceGetNvLinkRemotePciInfo_v2");
  Entry<decltype(&nvmlDeviceGetNvLinkRemoteDeviceType)> getFarType =
      optional("nvmlDeviceGetNvLinkRemoteDeviceType");
};

} // namespace

std::vector<FoundDevice> findNvidiaGpus() {
  auto library = device::Library::load({"libnvidia-ml.so.1"});
  return library ? NvmlSurvey(*library).findGpus() : std::vector<FoundDevice>();
}

} // namespace ccc::topo

#else

std::vector<ccc::topo::FoundDevice> ccc::topo::findNvidiaGpus() { return {}; }

#endif
