// How orders reach the proxy, in the order in which their launches run. Any
// thread may call anything, a driver's too: nothing here calls the driver or
// waits for long. It allocates only when more orders, or longer ones, are
// outstanding than ever before.

#ifndef CCC_RUNTIME_GPU_PROXY_INBOX_H
#define CCC_RUNTIME_GPU_PROXY_INBOX_H

#include "runtime/base/Error.h"
#include "runtime/base/FileDescriptor.h"
#include "runtime/gpu/proxy/Orders.h"

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>

namespace ccc::proxy {

class Inbox {
public:
  using Batch = std::list<Orders>;

  static Result<std::shared_ptr<Inbox>> create();
  explicit Inbox(FileDescriptor bell) : bell(std::move(bell)) {}

  /// If there is no memory for a copy, the proxy is told that instead.
  void post(const Orders &orders) noexcept;
  /// Keeps a copy, which `releaseOldest` posts.
  void hold(const Orders &orders);
  void releaseOldest() noexcept;
  bool holdsAny();

  /// Returns once the proxy has sent what all ended launches left to it, or has
  /// stopped.
  void flush();
  /// Stops the proxy. Later orders are dropped.
  void close();

  // For the proxy.

  struct News {
    bool isClosed = false;
    bool lostOrders = false;
    /// How many flushes have been asked for.
    uint64_t flushes = 0;
  };
  // Relaxed: `collect` takes the mutex.
  bool hasNews() const { return changed.load(std::memory_order_relaxed); }
  /// Moves what was posted to the end of `batch`.
  News collect(Batch &batch);
  /// Takes back the orders, and empties `batch`.
  void recycle(Batch &batch);
  void noteFlushed(uint64_t flushes);
  /// False if there is news. Otherwise `descriptor` becomes readable when there
  /// is, until `endSleep`.
  bool beginSleep();
  void endSleep();
  int descriptor() const { return bell.get(); }

private:
  // Both with the mutex held.
  void copyTo(Batch &batch, const Orders &orders);
  void announce();

  FileDescriptor bell;
  std::atomic<bool> changed{false};
  std::mutex mutex;
  std::condition_variable flushProgress;
  Batch posted, held, spare;
  News news;
  uint64_t flushed = 0;
  bool isAsleep = false;
  bool hasRung = false;
};

} // namespace ccc::proxy

#endif // CCC_RUNTIME_GPU_PROXY_INBOX_H
