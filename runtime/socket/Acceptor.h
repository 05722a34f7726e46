// A TCP listener that admits only holders of a job's secret. It may serve any
// number of jobs and ranks. Other clients delay nobody, and hold a bounded
// number of descriptors. When idle it holds one. Watch.h says how it is driven.

#ifndef CCC_RUNTIME_SOCKET_ACCEPTOR_H
#define CCC_RUNTIME_SOCKET_ACCEPTOR_H

#include "runtime/base/System.h"
#include "runtime/socket/Hello.h"
#include "runtime/socket/Interfaces.h"
#include "runtime/socket/Socket.h"
#include "runtime/socket/Watch.h"

#include <functional>
#include <memory>

namespace ccc {

struct Admitted {
  Hello hello;
  /// In no epoll set.
  Socket socket;
};

/// The secret of `hello.job`, or nothing if that job, or `hello.to`, is not
/// served here. The hello has not been authenticated yet.
using SecretFinder = std::function<std::optional<std::string>(const Hello &)>;

class Acceptor {
public:
  /// It binds every address, unless a filter leaves only loopback.
  /// With port 0 the system picks one. Clients queue until `watch` or `advance`
  /// is first called, so it can be opened long before, by another thread.
  static Result<Acceptor> open(Interfaces own, uint16_t port = 0);
  Acceptor(Acceptor &&) noexcept;
  Acceptor &operator=(Acceptor &&) noexcept;
  ~Acceptor();

  const Contact &contact() const;
  /// Call it at most once, before `advance`.
  Status watch(Watch watch);
  /// Those who have proved themselves since the last call. It fails only for
  /// want of descriptors or memory, and may then be called again.
  Result<std::vector<Admitted>> advance(const SecretFinder &findSecret);
  /// Clock::time_point::max() if there is none.
  Clock::time_point deadline() const;

private:
  class State;
  explicit Acceptor(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_ACCEPTOR_H
