// An open RDMA device and its protection domain. All transports of a process
// share one for each device, and any thread may use it.

#ifndef CCC_RUNTIME_NETWORK_VERBS_ADAPTER_H
#define CCC_RUNTIME_NETWORK_VERBS_ADAPTER_H

#include "runtime/base/FileDescriptor.h"
#include "runtime/network/verbs/Api.h"

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace ccc::net::verbs {

/// Tells a queue pair's user of an event that is fatal to it. The pair is then
/// also put into its error state, which wakes a user that sleeps.
struct Alarm {
  static constexpr int kQuiet = -1;

  ibv_qp *pair = nullptr;
  uint8_t port = 0;
  /// The first such ibv_event_type. Relaxed throughout: it guards no data.
  std::atomic<int> event{kQuiet};
};

class Adapter {
public:
  static Result<std::shared_ptr<Adapter>> open(ibv_device *device);
  ~Adapter();

  const char *name() const { return context->device->name; }
  /// The first line of a file in the device's folder in sysfs, or nothing.
  std::string readAttribute(const std::string &path) const;
  std::optional<ibv_port_attr> queryPort(uint8_t port) const;
  bool isActive(uint8_t port) const;
  bool takesDmabuf() const;

  /// The first alarm starts a thread, which sleeps until there is an event.
  Status add(Alarm &alarm);
  void remove(Alarm &alarm);
  bool isInherited() const { return getpid() != owner; }

  Owned<ibv_context> context;
  Owned<ibv_pd> domain;
  /// Always readable: for a user that asks what to sleep on, and must not.
  FileDescriptor alwaysReady;

private:
  Status startListening();
  void listen();
  void raise(const ibv_async_event &event);

  pid_t owner = getpid();
  /// Guards `alarms`, and the start of the thread.
  std::mutex mutex;
  std::vector<Alarm *> alarms;
  std::optional<pthread_t> listener;
  FileDescriptor stop;
};

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_ADAPTER_H
