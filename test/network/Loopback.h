// What a test can see of the loopback plugin, and do to it. The plugin exports
// one of these as `cccLoopback`. All use the default ordering: speed is no
// concern.

#ifndef CCC_TEST_NETWORK_LOOPBACK_H
#define CCC_TEST_NETWORK_LOOPBACK_H

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <string_view>

namespace ccc::test {

struct Loopback {
  /// Calls that broke one of the interface's rules.
  std::atomic<int> misuses;
  /// Comms that were closed with requests outstanding.
  std::atomic<int> aborts;
  /// Contexts, listeners, comms and registrations.
  std::atomic<int> objects;
  std::atomic<int> dmabufs;
  /// Connections that each device has made.
  std::array<std::atomic<int>, 2> connections;
  /// Whether devices offer "GPU" memory, which is host memory that is wrong
  /// until it is flushed.
  std::atomic<bool> offersGpuMemory;
  /// The function that fails, or null. "regMr of GPU memory" spares the host's.
  std::atomic<const char *> failing;
  /// Unless null, each function that can be told to fail calls it first.
  std::atomic<void (*)(std::string_view function)> observer;
};

inline Loopback &loopbackOf(const char *path) {
  return *static_cast<Loopback *>(dlsym(dlopen(path, RTLD_NOW), "cccLoopback"));
}

} // namespace ccc::test

#endif // CCC_TEST_NETWORK_LOOPBACK_H
