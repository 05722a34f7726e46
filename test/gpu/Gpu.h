// The conformance suite's fixture. One run of the suite tests the device that
// CCC_TEST_DEVICE names, with Device.h standing in for the application.
//
// All ranks may share one real GPU, where allocating, freeing or loading can
// wait for every kernel. So memory and streams are made before the ranks start,
// no rank calls until all have their communicators, and none destroys its own
// until all streams are idle.

#ifndef CCC_TEST_GPU_GPU_H
#define CCC_TEST_GPU_GPU_H

#include "test/gpu/GpuWorkspace.h"
#include "test/runtime/Traffic.h"

#include <barrier>

namespace ccc::test {

/// "emulator", "emulator-hip", "cuda" or "hip".
const std::string &deviceName();
/// Null if there is no such GPU.
Device *gpu(int ordinal = 0);
bool isNvidia();
bool isEmulated();
/// Whether to run fewer cases: under a sanitizer, when the suite is repeated
/// across nodes, and for the second of the emulators, which shares its kernels
/// with the first.
bool isThin();

/// The same `index` and `ordinal` give the same workspace. The first use
/// allocates, so no kernel may be running then.
GpuWorkspace &workspaceOf(int index, int ordinal = 0);

/// One rank of `onGpu`.
class GpuComm : public Comm {
public:
  GpuComm(int ranks, const cccUniqueId &id, int rank, const Options &options,
          GpuWorkspace &space, std::barrier<> *others = nullptr)
      : Comm(ranks, id, rank, options, &space), space(space), others(others) {}

  /// Waits for the other ranks' threads, and not for their streams.
  void meet() { others->arrive_and_wait(); }
  /// Registers all of the workspace's memory, and returns the handle.
  void *registerWorkspace();

  GpuWorkspace &space;

private:
  std::barrier<> *others;
};

/// Whether its last collective did.
inline bool ranOnGpu(const Comm &comm) {
  const char *kernel = comm.lastCall().kernel;
  return kernel && *kernel;
}

struct Scenario {
  std::string schedule;
  std::string bundles;
  /// Empty or 0 leaves the choice to the library.
  std::string protocol;
  int slices = 0;
  int channels = 0;
  /// Rank r is on GPU r mod `gpus`.
  int gpus = 1;
  /// Whether the workspaces' memory is registered.
  bool registered = false;
  double timeout = 20;
  /// As in Options.
  std::vector<int> nodeOf;

  std::string str() const;
  Options optionsOf(int rank) const;
};

/// Sets the variables that force a scenario's tuning, while it lives.
class Forcing {
public:
  explicit Forcing(const Scenario &scenario);

private:
  ScopedVariable protocol, slices, channels;
};

/// A pattern for "rank 3 (host n17, pid 4411)".
std::string described(int rank);

using GpuBody = std::function<void(GpuComm &comm)>;

/// Runs `body` on a thread for each rank, which has workspace number `rank`.
/// Does nothing once the test has failed.
void onGpu(int ranks, const Scenario &scenario, const GpuBody &body);
inline void onGpu(int ranks, const GpuBody &body) { onGpu(ranks, {}, body); }

using ProcessBody = std::function<void(int index, const cccUniqueId &id)>;

/// Runs `body` in new processes, since a driver does not survive a fork. Each
/// runs the current test again, so this must be the test's only such call.
/// Returns their wait statuses or, in those processes, nothing.
std::vector<int> inNewProcesses(int count, const ProcessBody &body);

/// The protocols that this device has.
std::vector<std::string> protocols();

/// A tile holds no more of a chunk than this.
uint64_t tileBytes(const Scenario &scenario);

/// More bytes than a link holds, so a send cannot end before its receive
/// starts.
size_t large();
/// Empty, single elements, tails on both sides of a pack and of a line, more
/// than a block has threads, and several tiles. The other arguments vary too.
std::vector<Case> casesFor(Collective collective, int ranks,
                           const Scenario &scenario);
/// Of every collective, a short call and one of many messages. The root is 1.
std::vector<Case> mixedCases();

const Bundle &builtinBundle();
/// The path of the tests' own schedules, compiled for the host alone.
std::string hostOnlyBundle();
/// The same with the built-in bundle's GPU code. The general kernel does not
/// depend on the schedules, so this saves compiling it again for every GPU.
const std::string &userBundle();

} // namespace ccc::test

#endif // CCC_TEST_GPU_GPU_H
