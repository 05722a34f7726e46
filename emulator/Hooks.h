// What the test drivers export beside the vendors' functions. Find them with
// dlsym. Any thread may call them, also before the driver is initialised.

#ifndef CCC_EMULATOR_HOOKS_H
#define CCC_EMULATOR_HOOKS_H

#include <cstdint>

namespace ccc::emulator {

enum class Image : uint32_t { None, Emulated, Cubin, Ptx, Hsaco };

/// Of the whole process.
struct Counters {
  // These only grow.

  /// Kernels launched or captured, but not those that a graph replays.
  uint64_t launches = 0;
  uint64_t graphLaunches = 0;
  /// Calls that wait for a stream or an event.
  uint64_t streamWaits = 0;
  /// Calls that wait for a whole device.
  uint64_t deviceWaits = 0;
  /// Calls that a correct program never makes. Each is reported on stderr.
  uint64_t brokenRules = 0;
  /// Device memory freed while another process had it open.
  uint64_t freedWhileImported = 0;
  /// Resources that were still alive when their context went.
  uint64_t leakedWithContext = 0;

  // What is alive now.

  uint64_t contexts = 0;
  uint64_t allocations = 0;
  uint64_t allocatedBytes = 0;
  /// Allocated or registered.
  uint64_t pinnedRanges = 0;
  uint64_t imports = 0;
  uint64_t modules = 0;
  uint64_t streams = 0;
  uint64_t events = 0;
  /// Executable or not.
  uint64_t graphs = 0;

  Image lastImage = Image::None;
};

} // namespace ccc::emulator

#pragma GCC visibility push(default)
extern "C" {

/// The code object that the driver runs, or null if it poses as hardware.
const char *cccEmulatorTarget();
/// The block size to launch the general kernel with.
unsigned cccEmulatorThreads();
void cccEmulatorCount(ccc::emulator::Counters *counters);
/// How often the host has waited for this stream alone.
uint64_t cccEmulatorWaitsFor(void *stream);
/// As if CCC_EMULATOR_<knob> had been `value`, or unset if that is null. False
/// if either is wrong.
bool cccEmulatorSet(const char *knob, const char *value);
}
#pragma GCC visibility pop

#endif // CCC_EMULATOR_HOOKS_H
