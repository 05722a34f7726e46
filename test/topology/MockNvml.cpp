// Like an older NVML, it lacks nvmlDeviceGetNvLinkRemoteDeviceType.

#include "test/topology/MockNvml.h"

#pragma GCC visibility push(default)
#include <nvml.h>
#pragma GCC visibility pop

#include <cstdlib>

std::vector<MockGpu> &mockGpus() {
  static std::vector<MockGpu> gpus;
  return gpus;
}

static const MockGpu &gpuOf(nvmlDevice_t device) {
  return *reinterpret_cast<MockGpu *>(device);
}

nvmlReturn_t nvmlInit() {
  return mockGpus().empty() ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount(unsigned *count) {
  *count = mockGpus().size();
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device) {
  *device = reinterpret_cast<nvmlDevice_t>(&mockGpus().at(index));
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char *busId,
                                           nvmlDevice_t *device) {
  for (unsigned index = 0; index < mockGpus().size(); ++index)
    if (mockGpus()[index].bus == std::strtoul(busId + 5, nullptr, 16))
      return nvmlDeviceGetHandleByIndex(index, device);
  return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t *pci) {
  *pci = {.bus = gpuOf(device).bus};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t, int *major,
                                                int *minor) {
  *major = 9;
  *minor = 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetBrand(nvmlDevice_t device, nvmlBrandType_t *brand) {
  *brand = gpuOf(device).isGeForce ? NVML_BRAND_GEFORCE : NVML_BRAND_NVIDIA;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link,
                                      nvmlEnableState_t *state) {
  if (link >= gpuOf(device).links.size())
    return NVML_ERROR_NOT_SUPPORTED;
  *state = NVML_FEATURE_ENABLED;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo(nvmlDevice_t device,
                                              unsigned link,
                                              nvmlPciInfo_t *pci) {
  *pci = {.bus = gpuOf(device).links.at(link)};
  return pci->bus == MockGpu::kHiddenSwitch ? NVML_ERROR_NOT_SUPPORTED
                                            : NVML_SUCCESS;
}
