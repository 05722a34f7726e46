// Runs a Proxy on a thread of its own. When the process ends through exit(),
// what ended launches have sent leaves first.

#ifndef CCC_RUNTIME_GPU_PROXY_THREAD_H
#define CCC_RUNTIME_GPU_PROXY_THREAD_H

#include "runtime/base/Settings.h"
#include "runtime/gpu/proxy/Inbox.h"

#include <pthread.h>

#include <future>
#include <memory>
#include <optional>

namespace ccc {
class Device;
}

namespace ccc::proxy {

class Proxy;
struct Setting;

class Thread {
public:
  /// All but `settings` must outlive it. It returns once the thread has warmed
  /// the transport up.
  static Result<std::unique_ptr<Thread>> start(const Setting &setting,
                                               Inbox &inbox, Device &device,
                                               const Settings &settings);
  /// Does not flush. Not in a forked child.
  ~Thread();

  void flush() { inbox.flush(); }
  /// Ends the thread and the connections. Doing it again does nothing.
  void stop();

private:
  Thread(const Setting &setting, Inbox &inbox, Device &device,
         const Settings &settings);

  Status spawn(const std::string &cores);
  void run();

  Inbox &inbox;
  std::packaged_task<Status()> warmUp;
  std::unique_ptr<Proxy> proxy;
  std::optional<pthread_t> handle;
};

} // namespace ccc::proxy

#endif // CCC_RUNTIME_GPU_PROXY_THREAD_H
