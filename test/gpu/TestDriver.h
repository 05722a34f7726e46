// The emulator's counters and knobs, for the tests that need more than a real
// GPU would tell.

#ifndef CCC_TEST_GPU_TESTDRIVER_H
#define CCC_TEST_GPU_TESTDRIVER_H

#include "emulator/Hooks.h"
#include "runtime/device/Library.h"
#include "test/gpu/Gpu.h"

/// Skips the test on a real GPU.
#define CCC_NEEDS_EMULATOR(why)                                                \
  if (!isEmulated())                                                           \
  GTEST_SKIP() << "only an emulator can " why

namespace ccc::test {

template <typename Pointer>
Pointer findHook(const char *name) {
  static const device::Library kDriver = must(device::Library::loadTestDriver(
      isNvidia() ? "libcuda.so.1" : "libamdhip64.so"));
  return reinterpret_cast<Pointer>(kDriver.find(name));
}

/// For a function whose two vendors' signatures differ only in their types'
/// names, which UBSan would hold against a call.
template <typename... Arguments>
[[clang::no_sanitize("function")]] int
callDriver(const char *cudaName, const char *hipName, Arguments... arguments) {
  return findHook<int (*)(Arguments...)>(isNvidia() ? cudaName
                                                    : hipName)(arguments...);
}

/// All zero on a real GPU.
inline emulator::Counters counters() {
  emulator::Counters now;
  if (isEmulated())
    findHook<decltype(&cccEmulatorCount)>("cccEmulatorCount")(&now);
  return now;
}

inline uint64_t waitsFor(Stream stream) {
  return findHook<decltype(&cccEmulatorWaitsFor)>("cccEmulatorWaitsFor")(
      stream);
}

/// What is alive in the test driver, as text to compare.
inline std::string liveResources() {
  emulator::Counters now = counters();
  return concat(now.allocations, " allocations, ", now.pinnedRanges,
                " pinned ranges, ", now.imports, " imports, ", now.modules,
                " modules, ", now.streams, " streams, ", now.events,
                " events, ", now.graphs, " graphs");
}

/// The same, once all that earlier communicators and their graphs held is gone.
/// Only creating or ending a communicator frees that.
inline std::string settledResources() {
  auto cycle = [] { onGpu(1, [](GpuComm &) {}); };
  EXPECT_TRUE(eventually([&] {
    cycle();
    return counters().modules == 0 || testing::Test::HasFailure();
  }));
  cycle();
  return liveResources();
}

/// Turns one of the emulator's knobs while it lives.
class Knob {
public:
  Knob(const char *name, const std::string &value) : name(name) {
    EXPECT_TRUE(set(name, value.c_str())) << name << '=' << value;
  }
  Knob(const Knob &) = delete;
  Knob &operator=(const Knob &) = delete;
  ~Knob() { set(name, nullptr); }

private:
  decltype(&cccEmulatorSet) set = findHook<decltype(set)>("cccEmulatorSet");
  const char *name;
};

} // namespace ccc::test

#endif // CCC_TEST_GPU_TESTDRIVER_H
