#include "runtime/gpu/proxy/Thread.h"

#include "runtime/base/QuietThread.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/device/Device.h"
#include "runtime/gpu/proxy/Cores.h"
#include "runtime/gpu/proxy/Proxy.h"

#include <sched.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <tuple>
#include <vector>

namespace ccc::proxy {
namespace {

class Roster {
public:
  void add(Thread &thread) {
    // A signal's handler may call exit().
    SignalBlock block;
    std::lock_guard lock(mutex);
    threads.push_back(&thread);
  }

  void remove(Thread &thread) {
    SignalBlock block;
    std::lock_guard lock(mutex);
    std::erase(threads, &thread);
  }

  void forEach(void (Thread::*action)()) {
    std::lock_guard lock(mutex);
    for (Thread *thread : threads)
      (thread->*action)();
  }

private:
  std::mutex mutex;
  std::vector<Thread *> threads;
};

void flushAll() { perProcess<Roster>().forEach(&Thread::flush); }

/// Exit handlers may have made more calls. A connection that is merely dropped
/// with the process may lose what is still on its way.
[[gnu::destructor]] void stopAll() {
  flushAll();
  perProcess<Roster>().forEach(&Thread::stop);
}

class Attributes {
public:
  Attributes() { pthread_attr_init(&attributes); }
  Attributes(const Attributes &) = delete;
  ~Attributes() { pthread_attr_destroy(&attributes); }

  const pthread_attr_t *get() const { return &attributes; }
  /// Returns a value of errno, or 0.
  int pin(const CoreSet &cores) {
    std::array<cpu_set_t, CoreSet().size() / CPU_SETSIZE> mask{};
    for (size_t core = 0; core < cores.size(); ++core)
      if (cores[core])
        CPU_SET_S(core, sizeof mask, mask.data());
    return pthread_attr_setaffinity_np(&attributes, sizeof mask, mask.data());
  }

private:
  pthread_attr_t attributes{};
};

} // namespace

Result<std::unique_ptr<Thread>> Thread::start(const Setting &setting,
                                              Inbox &inbox, Device &device,
                                              const Settings &settings) {
  // Exit handlers run in reverse, so this one precedes the driver's, which may
  // free the memory that payloads lie in.
  static const int kRegistered = std::atexit(flushAll);
  std::ignore = kRegistered;
  std::unique_ptr<Thread> thread(new Thread(setting, inbox, device, settings));
  std::future<Status> warmed = thread->warmUp.get_future();
  return thread->spawn(settings.network.proxyCores)
      .and_then([&] { return warmed.get(); })
      .map([&] {
        perProcess<Roster>().add(*thread);
        return std::move(thread);
      });
}

Thread::Thread(const Setting &setting, Inbox &inbox, Device &device,
               const Settings &settings)
    : inbox(inbox), warmUp([&device, &transport = setting.transport] {
        // A plugin calls the driver, also if the payloads are in host memory.
        return device.makeCurrent().and_then(
            [&] { return transport.warmUp(); });
      }),
      proxy(std::make_unique<Proxy>(setting, inbox, settings.timeout)) {}

Thread::~Thread() {
  perProcess<Roster>().remove(*this);
  stop();
}

Status Thread::spawn(const std::string &cores) {
  Attributes attributes;
  int error = 0;
  if (!cores.empty()) {
    Result<CoreSet> parsed = parseCores(cores);
    if (!parsed)
      return tl::unexpected(parsed.error());
    error = attributes.pin(*parsed);
  }
  pthread_t made{};
  if (!error)
    error = startQuietThread<&Thread::run>(made, *this, attributes.get());
  if (error == EINVAL && !cores.empty())
    return makeError(cccInvalidArgument, "CCC_PROXY_CORES is '", cores,
                     "', but this process may use none of those cores");
  if (error)
    return makeError(cccSystemError,
                     "cannot start the proxy thread: ", describeErrno(error));
  handle = made;
  pthread_setname_np(made, "ccc-proxy");
  return {};
}

void Thread::run() {
  warmUp();
  proxy->run();
}

void Thread::stop() {
  inbox.close();
  if (std::optional<pthread_t> running = std::exchange(handle, std::nullopt))
    pthread_join(*running, nullptr);
  proxy.reset();
}

} // namespace ccc::proxy
