// The core of both test drivers, in CUDA's terms. To it, HIP is a driver whose
// threads always have their device's context current. Every function here must
// be called inside an Entry. Those that wait let go of its lock meanwhile.

#ifndef CCC_EMULATOR_DRIVER_DRIVER_H
#define CCC_EMULATOR_DRIVER_DRIVER_H

#include "emulator/Hooks.h"
#include "emulator/driver/Error.h"
#include "emulator/driver/Knobs.h"
#include "emulator/driver/Queue.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace ccc::emulator {

enum class Vendor : uint8_t { Nvidia, Amd };
/// Cuda.cpp or Hip.cpp defines it.
extern const Vendor kVendor;

inline uint32_t warpSize() { return kVendor == Vendor::Nvidia ? 32 : 64; }

/// One call into the driver. It holds the driver's only lock.
class Entry {
public:
  explicit Entry(const char *call);
  Entry(const Entry &) = delete;
  ~Entry();

private:
  Unseen unseen;
};

/// A stream, an event, a module or the like. No number is used twice.
using Handle = uintptr_t;
/// Of the vendors' three special streams, 0 and 1 are the legacy one.
inline constexpr Handle kLegacyStream = 1;
inline constexpr Handle kPerThreadStream = 2;

using Address = uintptr_t;

template <typename Pointer>
Pointer toPointer(uintptr_t number) {
  return reinterpret_cast<Pointer>(number); // NOLINT(performance-no-int-to-ptr)
}
inline uintptr_t toNumber(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// Devices and contexts.

Knobs &knobs();
Status initialize(unsigned flags);
Status checkInitialized();
Result<int> checkDevice(int device);
/// Its number among all the machine's, also those hidden from this process.
Result<int> boardOf(int device);
Result<bool> canAccessPeer(int device, int peer);
Status enablePeerAccess(Handle peerContext, unsigned flags);

Result<Handle> retainContext(int device);
Status releaseContext(int device);
Result<bool> isContextActive(int device);
/// 0 if there is none.
Handle peekContext();
/// Replaces the current one, or pops it if `context` is 0.
Status setContext(Handle context);
Status pushContext(Handle context);
Result<Handle> popContext();
Result<int> currentDevice();
Result<uint64_t> idOfContext(Handle context);

// Memory.

enum class MemoryKind : uint8_t {
  Device,
  Imported,
  Pinned,
  Registered,
  Managed
};

struct Range {
  MemoryKind kind = MemoryKind::Device;
  int device = 0;
  Address base = 0;
  uint64_t bytes = 0;
  uint64_t id = 0;
  /// From an address in it to the one that kernels are to use.
  Address shift = 0;

  bool isOnHost() const {
    return kind == MemoryKind::Pinned || kind == MemoryKind::Registered;
  }
};

using IpcHandle = std::array<char, 64>;

/// Device, Pinned or Managed.
Result<Address> allocate(MemoryKind kind, uint64_t bytes);
Status registerHost(Address base, uint64_t bytes);
Result<IpcHandle> exportMemory(Address base);
Result<Address> importMemory(const IpcHandle &handle, bool enablesPeerAccess);
/// The descriptor is of an empty file, which no NIC could use.
Result<int> exportDmabuf(Address base, uint64_t bytes);
/// Frees, closes or unregisters. Device also stands for Managed.
Status release(MemoryKind kind, Address base);
bool hasEverAllocated(int device);
std::optional<Range> rangeOf(Address address);
Result<Address> devicePointerOf(Address host, unsigned flags);
Status copy(Address to, Address from, uint64_t bytes, Handle stream);
Status fill(Address to, uint8_t value, uint64_t bytes, Handle stream);

// Modules and kernels.

struct LaunchRequest {
  Handle function = 0;
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned dynamicSharedBytes = 0;
  Handle stream = 0;
  void **parameters = nullptr;
  void **extra = nullptr;
  /// The vendor's marks in `extra`.
  void *pointerMark = nullptr;
  void *sizeMark = nullptr;
  void *endMark = nullptr;
};

Result<Handle> loadModule(const void *image);
Status unloadModule(Handle module);
Result<Handle> findFunction(Handle module, const char *name);
Result<uint32_t> occupancy(Handle function, int threads);
Status launch(const LaunchRequest &request);

// Streams and events.

Result<Handle> createStream(unsigned flags);
Status destroyStream(Handle stream);
Status synchronizeStream(Handle stream);
Status callOnHost(Handle stream, void (*function)(void *), void *argument);
Result<Handle> createEvent(unsigned flags);
Status destroyEvent(Handle event);
Status recordEvent(Handle event, Handle stream);
Status waitForEvent(Handle stream, Handle event, unsigned flags);
Status queryEvent(Handle event);
Result<float> millisecondsBetween(Handle first, Handle second);

// Graphs. Both vendors number these enums alike.

enum class CaptureMode : uint8_t { Global, ThreadLocal, Relaxed };
enum class CaptureStatus : uint8_t { None, Active, Invalidated };

struct CaptureInfo {
  CaptureStatus status = CaptureStatus::None;
  uint64_t id = 0;
  Handle graph = 0;
};

Result<CaptureMode> exchangeCaptureMode(unsigned mode);
Status beginCapture(Handle stream, unsigned mode);
Result<Handle> endCapture(Handle stream);
Result<CaptureInfo> captureInfo(Handle stream);
Status destroyGraph(Handle graph);
Result<Handle> instantiate(Handle graph, uint64_t flags);
Status destroyExecutable(Handle executable);
Status launchGraph(Handle executable, Handle stream);
Result<Handle> createUserObject(void *pointer, void (*destroy)(void *),
                                unsigned references, unsigned flags);
Status releaseUserObject(Handle object, unsigned references);
Status retainInGraph(Handle graph, Handle object, unsigned references,
                     unsigned flags);

} // namespace ccc::emulator

#endif // CCC_EMULATOR_DRIVER_DRIVER_H
