// What is AMD's own in a Device.

#include "runtime/device/BackEnd.h"
#include "runtime/device/DriverDevice.h"
#include "runtime/device/hip/HipApi.h"

#include <dlfcn.h>
#include <unistd.h>

namespace ccc::device {
namespace {

/// The process that loaded this library.
const pid_t kFirstProcess = getpid();

/// HIP has no contexts, only a current device for each thread.
struct HipContext {
  using Api = HipApi;
  using Previous = int;

  Result<Previous> enter(std::string_view name) const {
    int previous = ordinal;
    Status status = callDriver(api, name, api.getDevice, &previous);
    if (status && previous != ordinal)
      status = makeCurrent(name);
    return status.map([&] { return previous; });
  }

  void leave(Previous previous) const {
    if (previous != ordinal)
      (void)attempt(api, api.setDevice, previous);
  }

  Status makeCurrent(std::string_view name) const {
    return callDriver(api, name, api.setDevice, ordinal);
  }

  bool isAlive() const { return !lifetime.isOver(); }

  bool isSameAs(const HipContext &other) const {
    return api.library.handle == other.api.library.handle &&
           ordinal == other.ordinal;
  }

  HipApi api;
  int ordinal = 0;
  DriverLifetime lifetime;
};

/// Both are null if ROCTX is not installed.
struct Roctx {
  static Roctx find() {
    // A profiler preloads the library that it listens to.
    Library library{RTLD_DEFAULT};
    if (!library.find("roctxRangePushA"))
      library = Library::load({"libroctx64.so.4", "libroctx64.so",
                               "librocprofiler-sdk-roctx.so.1"})
                    .value_or(library);
    Roctx found{
        reinterpret_cast<decltype(push)>(library.find("roctxRangePushA")),
        reinterpret_cast<decltype(pop)>(library.find("roctxRangePop"))};
    return found.push && found.pop ? found : Roctx{};
  }

  int (*push)(const char *) = nullptr;
  int (*pop)() = nullptr;
};

std::string_view driverName(const Library &library) {
  return library.isTestDriver() ? "emulator-hip" : "hip";
}

Result<DeviceId> identify(const HipApi &api, int ordinal) {
  DeviceId id{};
  return callDriver(api, driverName(api.library), api.deviceGetBusId, id.data(),
                    int(id.size()), ordinal)
      .map([&] { return id; });
}

/// Of s_memrealtime.
uint64_t readClockRate(const HipApi &api, int ordinal) {
  // No chip counts faster, so a runtime that cannot say errs on long timeouts.
  constexpr uint64_t kUsualRate = 100'000'000;
  int kilohertz = 0;
  (void)attempt(api, api.deviceGetAttribute, &kilohertz, HipApi::kWallClockRate,
                ordinal);
  return kilohertz > 0 ? uint64_t(kilohertz) * 1000 : kUsualRate;
}

/// Whether a release at system scope writes the L2 cache back, and an acquire
/// invalidates it. On gfx908 ordinary memory is coherent only between kernels.
bool managesL2(std::string_view chip) {
  return chip == "gfx90a" || chip.starts_with("gfx94") ||
         chip.starts_with("gfx95");
}

Result<DeviceInfo> describe(const HipApi &api, int ordinal) {
  // With room for a runtime that has appended fields.
  std::array<hipDeviceProp_t, 2> room{};
  const hipDeviceProp_t &properties = room[0];
  Result<DeviceId> id =
      callDriver(api, driverName(api.library), api.getDeviceProperties,
                 room.data(), ordinal)
          .and_then([&] { return identify(api, ordinal); });
  if (!id)
    return tl::unexpected(id.error());
  // "gfx942:sramecc+:xnack-". Our code runs with each feature on or off.
  std::string_view chip = properties.gcnArchName;
  chip = chip.substr(0, chip.find(':'));
  DeviceInfo info{.target = std::string(chip),
                  .id = *id,
                  .busId = {id->begin(), std::ranges::find(*id, '\0')},
                  .ordinal = ordinal,
                  .warpSize = uint32_t(properties.warpSize),
                  .multiprocessors = uint32_t(properties.multiProcessorCount),
                  .ticksPerSecond = readClockRate(api, ordinal),
                  .lends = managesL2(chip)};
  // The older chips would need their host data path flushed; see `needsFlush`.
  info.takesRdma = info.lends && properties.isLargeBar;
  completeInfo(info, api.library, driverName(api.library),
               properties.name[0] ? properties.name : chip);
  return info;
}

class HipDevice final : public DriverDevice<HipContext> {
public:
  using DriverDevice::DriverDevice;

  DeviceResult sibling(int ordinal) override {
    return openHip(api.library, ordinal);
  }

  PeerPath pathTo(const DeviceId &peer) override {
    std::vector<int> others = findOthers(peer);
    if (others.empty())
      return {peer == facts.id};
    return {std::ranges::all_of(others, [&](int other) {
      int canAccess = 0;
      (void)attempt(api, api.deviceCanAccessPeer, &canAccess, facts.ordinal,
                    other);
      return canAccess != 0 && (peer == facts.id || !needsFlush(other));
    })};
  }

  Status enablePeerAccess(const DeviceId &peer) override {
    std::vector<int> others = findOthers(peer);
    if (others.empty() && peer != facts.id)
      return failUnseenPeer();
    for (int other : others)
      if (Status reached = reach(other); !reached)
        return reached;
    return {};
  }

  Result<FileDescriptor> exportDmabuf(Address base, uint64_t bytes) override {
    int number = -1;
    uint64_t offset = 0;
    if (!api.exportDmabuf.function ||
        api.exportDmabuf.function(std::bit_cast<void *>(base), bytes, &number,
                                  &offset) != 0)
      return makeError(cccDeviceError, facts.name, " exports no dmabuf");
    FileDescriptor descriptor(number);
    if (offset != 0)
      return makeError(cccDeviceError, facts.name,
                       " put the memory inside a larger dmabuf");
    return descriptor;
  }

  PointerInfo classify(const void *pointer) override {
    // For memory that it does not know, ROCm 5 fails and 6 gives no address.
    hipPointerAttribute_t attributes{};
    if (!pointer ||
        attempt(api, api.pointerGetAttributes, &attributes, pointer) !=
            hipSuccess ||
        !attributes.devicePointer)
      return {};
    if (attributes.hostPointer && !attributes.isManaged)
      return {.kind = MemoryKind::PinnedHost,
              .alias = std::bit_cast<Address>(attributes.devicePointer)};

    PointerInfo found{attributes.isManaged ? MemoryKind::Managed
                                           : MemoryKind::Device,
                      attributes.device};
    // HIP_POINTER_ATTRIBUTE_RANGE_SIZE would give only 32 bits.
    void *address = const_cast<void *>(pointer);
    void *base = nullptr;
    (void)attempt(api, api.getAddressRange, &base, &found.bytes, address);
    found.base = std::bit_cast<Address>(base);
    (void)attempt(api, api.pointerGetAttribute, &found.allocationId,
                  HIP_POINTER_ATTRIBUTE_BUFFER_ID, address);
    return found;
  }

  void pushRange(const char *name) override {
    if (roctx.push)
      roctx.push(name);
  }

  void popRange() override {
    if (roctx.pop)
      roctx.pop();
  }

private:
  /// Ordinary memory is coarse-grained: a running kernel may never see a peer's
  /// writes to it. Like RCCL, prefer uncached memory where the runtime has it.
  Status allocateLinks(void **pointer, uint64_t bytes) override {
    hipError_t code = attempt(api, api.memAllocWithFlags, pointer, bytes,
                              HipApi::kMallocUncached);
    if (code == hipErrorInvalidValue)
      code = attempt(api, api.memAllocWithFlags, pointer, bytes,
                     unsigned{hipDeviceMallocFinegrained});
    if (code != hipSuccess)
      return makeDriverError(api, facts.name, api.memAllocWithFlags.name, code);
    if (!*pointer)
      return makeError(cccDeviceError, facts.name,
                       ": there is no fine-grained memory; over PCIe, set "
                       "HSA_FORCE_FINE_GRAIN_PCIE=1");
    return {};
  }

  /// Over PCIe, the chips that cannot lend may also hold a peer's writes back
  /// until their host data path is flushed, which our kernels never do.
  bool needsFlush(int other) const {
    uint32_t type = 0;
    uint32_t hops = 0;
    return !facts.lends && (attempt(api, api.getLinkType, facts.ordinal, other,
                                    &type, &hops) != hipSuccess ||
                            type != HipApi::kLinkXgmi);
  }

  /// The ordinals that have this id, but for ours. An old runtime gives one bus
  /// address to all partitions of a GPU.
  std::vector<int> findOthers(const DeviceId &id) const {
    int count = 0;
    (void)attempt(api, api.getDeviceCount, &count);
    std::vector<int> others;
    for (int ordinal = 0; ordinal < count; ++ordinal)
      if (ordinal != facts.ordinal && identify(api, ordinal) == id)
        others.push_back(ordinal);
    return others;
  }

  const Roctx roctx = Roctx::find();
};

} // namespace

DeviceResult openHip(const Library &library, std::optional<int> ordinal) {
  HipApi api(library);
  std::string_view name = driverName(library);
  int count = 0;
  int chosen = ordinal.value_or(0);
  Result<DeviceInfo> info =
      api.checkComplete()
          .and_then([&] { return callDriver(api, name, api.init, 0U); })
          .and_then(
              [&] { return callDriver(api, name, api.getDeviceCount, &count); })
          .and_then([&] {
            return ordinal ? Status()
                           : callDriver(api, name, api.getDevice, &chosen);
          })
          .and_then([&] { return checkOrdinal(name, chosen, count); })
          .and_then([&] { return describe(api, chosen); });
  if (!info)
    return tl::unexpected(info.error());
  return OpenDevices<HipDevice>::open(
      std::make_unique<HipContext>(HipContext{std::move(api), chosen}),
      std::move(*info));
}

bool isHipInUse(const Library &library) {
  // A forked child would get its parent's answer, from a runtime that no longer
  // works. CUDA says so itself.
  if (getpid() != kFirstProcess)
    return false;
  // Every HIP call starts the runtime, so ask the HSA library beneath it, whose
  // calls fail until then. The attribute is its major version.
  if (void *entry = library.find("hsa_system_get_info")) {
    uint16_t major = 0;
    return reinterpret_cast<int (*)(int, void *)>(entry)(0, &major) == 0;
  }
  HipApi api(library);
  auto getState = reinterpret_cast<hipError_t (*)(int, unsigned *, int *)>(
      library.find("hipDevicePrimaryCtxGetState"));
  int ordinal = 0;
  unsigned flags = 0;
  int isActive = 0;
  return library.isTestDriver() && api.checkComplete() && getState &&
         attempt(api, api.getDevice, &ordinal) == hipSuccess &&
         getState(ordinal, &flags, &isActive) == hipSuccess && isActive;
}

} // namespace ccc::device
