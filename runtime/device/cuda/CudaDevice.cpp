// What is NVIDIA's own in a Device.

#include "runtime/device/BackEnd.h"
#include "runtime/device/DriverDevice.h"
#include "runtime/device/cuda/CudaContext.h"
#include "runtime/device/cuda/Nvml.h"

#include <cstdio>

#if CCC_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace ccc::device {
namespace {

std::string_view driverName(const Library &library) {
  return library.isTestDriver() ? "emulator" : "cuda";
}

/// By UUID, since the MIG instances of one GPU share its bus address.
Result<DeviceId> identify(const CudaApi &api, CUdevice device) {
  CUuuid uuid{};
  return callDriver(api, driverName(api.library), api.deviceGetUuid, &uuid,
                    device)
      .map([&] {
        constexpr std::string_view kDigits = "0123456789abcdef";
        DeviceId id{};
        for (size_t i = 0; i < sizeof uuid.bytes; ++i) {
          id[2 * i] = kDigits[uint8_t(uuid.bytes[i]) / 16];
          id[2 * i + 1] = kDigits[uint8_t(uuid.bytes[i]) % 16];
        }
        return id;
      });
}

/// Indexed by ordinal.
std::vector<CUdevice> visibleDevices(const CudaApi &api) {
  int count = 0;
  api.deviceGetCount.function(&count);
  std::vector<CUdevice> devices(count);
  for (int ordinal = 0; ordinal < count; ++ordinal)
    api.deviceGet.function(&devices[ordinal], ordinal);
  return devices;
}

Result<int> readAttribute(const CudaApi &api, CUdevice device,
                          CUdevice_attribute attribute) {
  int value = 0;
  return callDriver(api, driverName(api.library), api.deviceGetAttribute,
                    &value, attribute, device)
      .map([&] { return value; });
}

std::string readBusId(const CudaApi &api, CUdevice device) {
  auto read = [&](CUdevice_attribute attribute) {
    return unsigned(readAttribute(api, device, attribute).value_or(0));
  };
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.0",
                read(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                read(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                read(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  return text.data();
}

Result<DeviceInfo> describe(const CudaApi &api, CUdevice device, int ordinal) {
  std::array<int, 4> values{};
  size_t next = 0;
  for (auto attribute : {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                         CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                         CU_DEVICE_ATTRIBUTE_WARP_SIZE,
                         CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT}) {
    Result<int> value = readAttribute(api, device, attribute);
    if (!value)
      return tl::unexpected(value.error());
    values[next++] = *value;
  }
  auto [major, minor, warpSize, multiprocessors] = values;
  Result<DeviceId> id = identify(api, device);
  if (!id)
    return tl::unexpected(id.error());
  // The clock is %globaltimer.
  DeviceInfo info{.target = concat("sm_", major, minor),
                  .id = *id,
                  .busId = readBusId(api, device),
                  .ordinal = ordinal,
                  .warpSize = uint32_t(warpSize),
                  .multiprocessors = uint32_t(multiprocessors),
                  .ticksPerSecond = 1'000'000'000,
                  .lends = true};
  info.takesRdma =
      readAttribute(api, device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED)
          .value_or(0);
  std::array<char, 256> model{};
  api.deviceGetName.function(model.data(), model.size() - 1, device);
  completeInfo(info, api.library, driverName(api.library), model.data());
  return info;
}

class CudaDevice final : public DriverDevice<CudaContext> {
public:
  using DriverDevice::DriverDevice;

  DeviceResult sibling(int ordinal) override {
    if (ordinal == facts.ordinal)
      return shared_from_this();
    return openCuda(api.library, ordinal);
  }

  /// NCCL's tuning.cc enables LL128 within a node only over NVLink, and always
  /// between equal GPUs from Volta on. Our kernels start at Ampere.
  PeerPath pathTo(const DeviceId &peer) override {
    bool isRecent = readAttribute(api, context().device,
                                  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
                        .value_or(0) >= 8;
    if (peer == facts.id)
      return {true, isRecent};
    std::optional<CUdevice> visible = findVisible(peer);
    int canAccess = 0;
    if (visible) {
      api.deviceCanAccessPeer.function(&canAccess, context().device, *visible);
      if (!canAccess)
        return {};
    }
    // An IPC handle also opens memory of a GPU that is hidden from us.
    NvmlPath path = askNvml(api.library, facts.id, peer);
    if (!visible && !path.readsAndWrites)
      return {};
    return {true, isRecent && path.hasNvlink && path.sameCapability};
  }

  /// Access is to a context, so it is enabled to each that we have on the peer.
  Status enablePeerAccess(const DeviceId &peer) override {
    bool isOpen = false;
    for (const auto &other : OpenDevices<CudaDevice>::all()) {
      if (other->facts.id != peer ||
          other->api.library.handle != api.library.handle ||
          !other->context().isAlive())
        continue;
      isOpen = true;
      if (other->context().isSameAs(context()))
        continue;
      if (Status reached = reach(other->context().handle()); !reached)
        return reached;
    }
    return isOpen ? Status() : reachUnopened(peer);
  }

  Result<FileDescriptor> exportDmabuf(Address base, uint64_t bytes) override {
    if (!api.getRangeHandle.function ||
        !readAttribute(api, context().device,
                       CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED)
             .value_or(0))
      return makeError(cccDeviceError, facts.name, " exports no dmabuf");
    int descriptor = -1;
    return driver
        .callAside(api.getRangeHandle, &descriptor, base, bytes,
                   CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0ULL)
        .map([&] { return FileDescriptor(descriptor); });
  }

  PointerInfo classify(const void *pointer) override {
    std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                          CU_POINTER_ATTRIBUTE_IS_MANAGED,
                          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                          CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                          CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                          CU_POINTER_ATTRIBUTE_BUFFER_ID};
    unsigned type = 0;
    unsigned isManaged = 0;
    PointerInfo found;
    std::array<void *, attributes.size()> values{
        &type,       &isManaged,   &found.ordinal,
        &found.base, &found.bytes, &found.allocationId};
    // Unlike cuPointerGetAttribute, this accepts memory that it does not know.
    if (!pointer || !driver.callInContext(api.pointerGetAttributes,
                                          unsigned(attributes.size()),
                                          attributes.data(), values.data(),
                                          std::bit_cast<CUdeviceptr>(pointer)))
      return {};
    if (isManaged)
      found.kind = MemoryKind::Managed;
    else if (type == CU_MEMORYTYPE_DEVICE)
      found.kind = MemoryKind::Device;
    else
      return type == CU_MEMORYTYPE_HOST ? locatePinned(pointer) : PointerInfo{};
    return found;
  }

#if CCC_HAS_NVTX
  void pushRange(const char *name) override {
    nvtxEventAttributes_t range{};
    range.version = NVTX_VERSION;
    range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = name;
    nvtxDomainRangePushEx(domain, &range);
  }
  void popRange() override { nvtxDomainRangePop(domain); }
#else
  void pushRange(const char *) override {}
  void popRange() override {}
#endif

private:
  /// What kernels cannot reach counts as pageable.
  PointerInfo locatePinned(const void *pointer) {
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
    PointerInfo found{MemoryKind::PinnedHost};
    void *value = &found.alias;
    Status status =
        driver.callInContext(api.pointerGetAttributes, 1U, &attribute, &value,
                             std::bit_cast<CUdeviceptr>(pointer));
    return status && found.alias ? found : PointerInfo{};
  }

  Status allocateLinks(CUdeviceptr *pointer, uint64_t bytes) override {
    // The driver packs smaller allocations into blocks of this size, and IPC
    // would show a peer all of the block.
    constexpr uint64_t kBlockBytes = 2 << 20;
    if (!facts.emulated)
      bytes = std::max(bytes, kBlockBytes);
    return driver.call(api.memAlloc, pointer, bytes);
  }

  std::optional<CUdevice> findVisible(const DeviceId &id) const {
    for (CUdevice device : visibleDevices(api))
      if (identify(api, device) == id)
        return device;
    return std::nullopt;
  }

  Status reachUnopened(const DeviceId &peer) {
    std::optional<CUdevice> device = findVisible(peer);
    if (!device)
      return failUnseenPeer();
    auto other = CudaContext::acquire(api, *device, facts.name);
    if (!other)
      return tl::unexpected(other.error());
    Status reached = reach((*other)->handle());
    std::lock_guard lock(mutex);
    peers.try_emplace((*other)->handle(), std::move(*other));
    return reached;
  }

  std::mutex mutex;
  /// Access would end with these.
  std::map<CUcontext, std::unique_ptr<CudaContext>> peers;
#if CCC_HAS_NVTX
  nvtxDomainHandle_t domain = nvtxDomainCreateA("ccc");
#endif
};

} // namespace

DeviceResult openCuda(const Library &library, std::optional<int> ordinal) {
  CudaApi api(library);
  std::string_view name = driverName(library);
  Status started = api.checkComplete().and_then(
      [&] { return callDriver(api, name, api.init, 0U); });
  if (!started)
    return tl::unexpected(started.error());

  std::vector<CUdevice> devices = visibleDevices(api);
  if (!ordinal) {
    auto current = std::find(devices.begin(), devices.end(),
                             CudaContext::currentDevice(api));
    ordinal = current == devices.end() ? 0 : current - devices.begin();
  }
  Result<DeviceInfo> info =
      checkOrdinal(name, *ordinal, devices.size()).and_then([&] {
        return describe(api, devices[*ordinal], *ordinal);
      });
  if (!info)
    return tl::unexpected(info.error());
  auto context = CudaContext::acquire(api, devices[*ordinal], info->name);
  if (!context)
    return tl::unexpected(context.error());
  return OpenDevices<CudaDevice>::open(std::move(*context), std::move(*info));
}

bool isCudaInUse(const Library &library) {
  // Before cuInit, asking for the context fails and starts nothing.
  CudaApi api(library);
  return api.contextGetCurrent.function && api.contextGetDevice.function &&
         CudaContext::currentDevice(api);
}

} // namespace ccc::device
