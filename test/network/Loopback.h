// What a test can see of the loopback plugin, and do to it. The plugin exports
// one of these as `cccLoopback`. All use the default ordering: speed is no
// concern.

#ifndef CCC_TEST_NETWORK_LOOPBACK_H
#define CCC_TEST_NETWORK_LOOPBACK_H

#include <atomic>

namespace ccc::test {

struct Loopback {
  /// Calls that broke one of the interface's rules.
  std::atomic<int> misuses;
  /// Comms that were closed with requests outstanding.
  std::atomic<int> aborts;
  /// Contexts, listeners, comms and registrations.
  std::atomic<int> objects;
  std::atomic<int> dmabufs;
  /// Whether devices offer "GPU" memory, which is host memory that is wrong
  /// until it is flushed. Setting CCC_LOOPBACK_GPU turns it on too.
  std::atomic<bool> offersGpuMemory;
  /// The function that fails, or null.
  std::atomic<const char *> failing;
};

} // namespace ccc::test

#endif // CCC_TEST_NETWORK_LOOPBACK_H
