// One GPU, behind CUDA's driver API or HIP. Any thread may call anything. A
// call leaves the thread's current context or device as it found it, and none
// disturbs a stream capture that is under way on this thread or another.

#ifndef CCC_RUNTIME_DEVICE_DEVICE_H
#define CCC_RUNTIME_DEVICE_DEVICE_H

#include "format/Bundle.h"
#include "format/kernel/Wire.h"
#include "runtime/base/Error.h"
#include "runtime/base/FileDescriptor.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

using kernel::Address;

/// The vendor's handles.
using Stream = void *;
using Event = void *;
using Function = void *;
using GraphExec = void *;
/// Gives the resource back when the last copy goes. It keeps its device alive.
using Owned = std::shared_ptr<void>;

/// Names a GPU across the processes of a node. It need not end with a NUL.
using DeviceId = std::array<char, 32>;

struct DeviceInfo {
  /// "cuda:0 (NVIDIA H100)".
  std::string name;
  /// "sm_90", "gfx942" or an emulator's.
  std::string target;
  DeviceId id{};
  /// "0000:3b:00.0". The MIG instances of one GPU share theirs.
  std::string busId;
  int ordinal = 0;
  uint32_t warpSize = 32;
  uint32_t multiprocessors = 1;
  /// The block size to launch the general kernel with.
  uint32_t threads = 0;
  /// Of the clock that kernels read.
  uint64_t ticksPerSecond = 0;
  /// Whether a peer that acquires sees what a running kernel has released in
  /// the application's memory, as `direct` needs.
  bool lends = false;
  /// Whether a NIC may read and write its memory while a kernel runs.
  bool takesRdma = false;
  /// It is a test driver's, even one that poses as hardware.
  bool emulated = false;

  bool operator==(const DeviceInfo &) const = default;
};

/// How this device reaches another's memory, or its own.
struct PeerPath {
  bool accessible = false;
  /// A warp's 128-byte store arrives whole, as `ll128` needs.
  bool keepsLinesWhole = false;
};

enum class MemoryKind : uint8_t { Host, PinnedHost, Device, Managed };

struct PointerInfo {
  MemoryKind kind = MemoryKind::Host;
  /// For device memory: its device, and the allocation that holds it.
  int ordinal = 0;
  Address base = 0;
  uint64_t bytes = 0;
  /// Differs between allocations that had the same address; 0 if unknown.
  uint64_t allocationId = 0;
  /// For pinned memory: where kernels find the byte, which may be elsewhere.
  Address alias = 0;
};

struct DeviceMemory {
  Address address = 0;
  Owned owner;
};

using IpcHandle = std::array<char, 64>;

struct Kernel {
  Function function = nullptr;
  /// How many blocks of `DeviceInfo::threads` the device can hold at once.
  uint32_t residentBlocks = 0;
};

struct Module {
  std::vector<Kernel> kernels;
  Owned owner;
};

class Device {
public:
  /// `name` is "cuda", "hip", "emulator" or "emulator-hip", with ":ORDINAL" or
  /// else the thread's current device, or else the first. Opening a GPU that is
  /// open gives the same object. Otherwise it may wait for the whole GPU, and
  /// so may dropping it.
  static Result<std::shared_ptr<Device>> open(std::string_view name);
  /// The thread's current device, if the application has already loaded a
  /// driver and chosen one. Otherwise null, as for HIP in any forked child. It
  /// loads and starts nothing.
  static std::shared_ptr<Device> current();

  virtual ~Device() = default;
  virtual const DeviceInfo &info() const = 0;
  /// Another device of the same driver.
  virtual Result<std::shared_ptr<Device>> sibling(int ordinal) = 0;
  /// Runs `body` with this device current, for code that calls the driver
  /// itself, such as a net plugin.
  virtual Status within(const std::function<Status()> &body) = 0;

  // These may wait for the whole device, and so may dropping what they return.
  // Call them only while no kernel of ours could be waiting for this thread.

  enum class Use : uint8_t {
    Ordinary,
    /// Peers write it while a kernel of this device polls it.
    Links,
  };
  /// Zeroed, and aligned to 256 bytes.
  virtual Result<DeviceMemory> allocate(uint64_t bytes, Use use) = 0;
  /// Lets kernels use pages that the caller has mapped, also if another device
  /// of this process uses the same span already.
  virtual Result<DeviceMemory> pin(std::span<std::byte> pages) = 0;
  /// Picks the best of `objects` for this device. The kernels are parallel to
  /// `symbols`, and fully loaded.
  virtual Result<Module> load(std::span<const CodeObject> objects,
                              std::span<const std::string> symbols) = 0;
  /// Not accessible if this process cannot tell.
  virtual PeerPath pathTo(const DeviceId &peer) = 0;
  /// For memory of another device of this process.
  virtual Status enablePeerAccess(const DeviceId &peer) = 0;
  /// `base` is the start of an allocation.
  virtual Result<IpcHandle> exportMemory(Address base) = 0;
  /// Of another process. A handle may be imported more than once.
  virtual Result<DeviceMemory> importMemory(const IpcHandle &handle) = 0;
  /// A dmabuf of exactly one allocation, which is whole pages.
  virtual Result<FileDescriptor> exportDmabuf(Address base, uint64_t bytes) = 0;

  // These wait for no kernel.

  virtual PointerInfo classify(const void *pointer) = 0;
  /// Both copy on a private stream, and return when that is done.
  virtual Status upload(Address to, std::span<const std::byte> from) = 0;
  virtual Status download(std::span<std::byte> to, Address from) = 0;

  /// Does not synchronise with the default stream.
  virtual Result<Owned> createStream() = 0;
  virtual Result<Owned> createEvent(bool timed) = 0;
  virtual Status launch(Function function, uint32_t blocks, uint32_t threads,
                        std::span<const std::byte> parameter,
                        Stream stream) = 0;
  /// Has a thread of the driver's call `function` in the stream's order, or in
  /// each replay. It must not call the driver, nor wait for anything that does.
  virtual Status callOnHost(void (*function)(void *), void *argument,
                            Stream stream) = 0;
  /// Between device memory, or pinned memory that outlives the copy.
  virtual Status copy(Address to, Address from, uint64_t bytes,
                      Stream stream) = 0;
  virtual Status record(Event event, Stream stream) = 0;
  virtual Status wait(Stream stream, Event event) = 0;
  /// Not for an event that was last recorded in a capture, or on a stream that
  /// is capturing now: HIP would invalidate the capture.
  virtual Result<bool> hasHappened(Event event) = 0;
  /// The id of the capture that `stream` is in, if any.
  virtual Result<std::optional<uint64_t>> captureOf(Stream stream) = 0;
  /// Holds `resource` until the graph that `stream` is capturing, and all made
  /// from it, are gone. It is then dropped on a thread that must not call the
  /// driver, so it must not be the last owner of anything from a Device. False
  /// if the driver cannot do that.
  virtual Result<bool> keepWithGraph(Stream stream, Owned resource) = 0;

  // What an application does; for the proxy, the benchmark and the tests.

  virtual Status makeCurrent() = 0;
  virtual Status synchronize(Stream stream) = 0;
  virtual Result<double> secondsBetween(Event first, Event second) = 0;
  virtual Status beginCapture(Stream stream) = 0;
  /// Owns a GraphExec.
  virtual Result<Owned> endCapture(Stream stream) = 0;
  virtual Status launchGraph(GraphExec graph, Stream stream) = 0;

  /// NVTX or ROCTX. They cost next to nothing unless a profiler is attached.
  virtual void pushRange(const char *name) = 0;
  virtual void popRange() = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_DEVICE_DEVICE_H
