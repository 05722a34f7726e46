// Makes one connection to an Acceptor that holds the same secret.
//
// It tries the best of the peer's addresses, and starts on the next as soon as
// one fails, is silent for a quarter of a second, or is answered by something
// other than the wanted peer. The first to prove itself wins. Watch.h says how
// it is driven.

#ifndef CCC_RUNTIME_SOCKET_DIALER_H
#define CCC_RUNTIME_SOCKET_DIALER_H

#include "runtime/base/System.h"
#include "runtime/socket/Hello.h"
#include "runtime/socket/Interfaces.h"
#include "runtime/socket/Socket.h"
#include "runtime/socket/Watch.h"

#include <memory>

namespace ccc {

struct DialRequest {
  Contact contact;
  Hello hello;
  std::string secret;
  /// When to give up on addresses that are silent.
  Clock::time_point giveUpAt;
};

class Dialer {
public:
  /// Nothing happens until `advance`. `own` must outlive this.
  Dialer(DialRequest request, const Interfaces &own, Watch watch);
  Dialer(Dialer &&) noexcept;
  Dialer &operator=(Dialer &&) noexcept;
  ~Dialer();

  /// Nothing until the peer has admitted this end. The socket is in no epoll
  /// set. The error is a clause that lists each attempt: "10.0.0.7:4000:
  /// Connection refused; 172.17.0.1:4000: no answer". Its code is
  /// cccInvalidUsage if something answered, but not as the wanted peer. After
  /// either, do not call again.
  Result<std::optional<Socket>> advance();
  Clock::time_point deadline() const;

private:
  class State;
  std::unique_ptr<State> state;
};

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_DIALER_H
