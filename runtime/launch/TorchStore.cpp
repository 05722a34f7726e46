// A client of PyTorch's TCPStore, from version 2.2 on.
//
// The store outlives a restart of the workers, and agents need not agree on how
// many there were. So no key tells a fresh value from a stale one. Instead rank
// 0 keeps raising a pulse while its value stands, and the others read the value
// only once they have seen the pulse move.

#include "runtime/base/FileDescriptor.h"
#include "runtime/base/Settings.h"
#include "runtime/launch/Stores.h"
#include "runtime/launch/Wire.h"
#include "runtime/socket/Address.h"

#include <poll.h>

#include <algorithm>
#include <cstring>

namespace ccc {
namespace {

enum class Query : uint8_t { Validate = 0, Set = 1, Get = 3, Add = 4 };
constexpr uint32_t kMagic = 0x3C85F7CE;

/// Numbers travel in the machine's own byte order.
template <typename T>
std::string bytesOf(T number) {
  return {reinterpret_cast<const char *>(&number), sizeof number};
}

std::string withLength(std::string_view text) {
  return concat(bytesOf<uint64_t>(text.size()), text);
}

Result<FileDescriptor> dial(const IpAddress &address, uint16_t port,
                            Clock::time_point deadline) {
  // The host's next address may do better than one that is silent.
  constexpr std::chrono::seconds kPatience{5};
  SocketAddress target = address.withPort(port);
  FileDescriptor made(socket(target.storage.ss_family,
                             SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made)
    return makeSystemError("cannot create a socket");
  int problem =
      connect(made.get(), target.get(), target.length) == 0 ? 0 : errno;
  if (problem == EINPROGRESS || problem == EINTR) {
    Wire wire{made.get(), std::min(deadline, Clock::now() + kPatience)};
    socklen_t size = sizeof problem;
    problem = ETIMEDOUT;
    if (wire.await(POLLOUT))
      getsockopt(made.get(), SOL_SOCKET, SO_ERROR, &problem, &size);
  }
  if (problem != 0)
    return makeError(cccSystemError, "cannot connect to ", address.text(port),
                     ": ", describeErrno(problem));
  return made;
}

Result<Contact> findStore() {
  Result<HostAndPort> master = readHostAndPort("MASTER_ADDR");
  if (!master)
    return tl::unexpected(master.error());
  if (master->host.empty())
    return makeError(cccInvalidUsage, "MASTER_ADDR is not set");
  return readNumber("MASTER_PORT", 1, UINT16_MAX).and_then([&](uint32_t port) {
    return Contact::resolve(master->host, port);
  });
}

Result<FileDescriptor> dial(const Contact &store, Clock::time_point deadline) {
  Result<FileDescriptor> made;
  Retry retry(deadline);
  do {
    for (const IpAddress &address : store.addresses) {
      made = dial(address, store.port, deadline);
      if (made)
        return made;
    }
  } while (retry.pause());
  return made;
}

class Store {
public:
  Store(Wire wire, std::string_view key)
      : wire(wire), valueKey(concat('/', key, "/value")),
        pulseKey(concat('/', key, "/pulse")),
        readersKey(concat('/', key, "/readers")) {}

  Result<std::string> share(const Sharing &sharing) const {
    return wire.send(bytesOf(Query::Validate) + bytesOf(kMagic)).and_then([&] {
      return sharing.rank == 0 ? offer(sharing) : take();
    });
  }

private:
  template <typename T>
  Result<T> receiveNumber() const {
    return wire.receive(sizeof(T)).map([](const std::string &bytes) {
      T number = 0;
      std::memcpy(&number, bytes.data(), sizeof number);
      return number;
    });
  }

  Status set(std::string_view key, std::string_view value) const {
    return wire.send(bytesOf(Query::Set) + withLength(key) + withLength(value));
  }

  /// Returns the sum. A missing key counts as 0.
  Result<int64_t> add(std::string_view key, int64_t amount) const {
    return wire.send(bytesOf(Query::Add) + withLength(key) + bytesOf(amount))
        .and_then([this] { return receiveNumber<int64_t>(); });
  }

  Result<std::string> get(std::string_view key) const {
    constexpr uint64_t kLongest = 4096;
    return wire.send(bytesOf(Query::Get) + withLength(key))
        .and_then([this] { return receiveNumber<uint64_t>(); })
        .and_then([this](uint64_t length) -> Result<std::string> {
          if (length > kLongest)
            return makeError(cccRemoteError, "a value is too long");
          return wire.receive(length);
        });
  }

  Status pulseUntilRead(int64_t readers) const {
    Retry retry(wire.deadline);
    for (;;) {
      Result<int64_t> read = add(pulseKey, 1).and_then([this](int64_t) {
        return add(readersKey, 0);
      });
      if (!read || *read >= readers)
        return read.map([](int64_t) {});
      if (!retry.pause())
        return makeError(cccTimeout, counted(readers - *read, "rank"),
                         " did not read it within CCC_TIMEOUT");
    }
  }

  Status awaitPulse() const {
    Result<int64_t> first = add(pulseKey, 0), last = first;
    for (Retry retry(wire.deadline); last && *last == *first;
         last = add(pulseKey, 0))
      if (!retry.pause())
        return makeError(cccTimeout,
                         "rank 0 did not offer it within CCC_TIMEOUT");
    return last.map([](int64_t) {});
  }

  Result<std::string> offer(const Sharing &sharing) const {
    return set(valueKey, sharing.value)
        .and_then([&] { return set(readersKey, "0"); })
        .and_then([&] { return pulseUntilRead(sharing.ranks - 1); })
        // The store answers anyone, so the value stays no longer than it must.
        .and_then([&] { return set(valueKey, "-"); })
        .and_then([&] { return get(valueKey); })
        .map([&](const std::string &) { return sharing.value; });
  }

  Result<std::string> take() const {
    return awaitPulse()
        .and_then([this] { return get(valueKey); })
        .and_then([this](const std::string &value) {
          return add(readersKey, 1).map([&](int64_t) { return value; });
        });
  }

  Wire wire;
  std::string valueKey, pulseKey, readersKey;
};

} // namespace

Result<std::string> shareByTorchStore(const Sharing &sharing) {
  return findStore()
      .and_then(
          [&](const Contact &store) { return dial(store, sharing.deadline); })
      .and_then([&](const FileDescriptor &socket) {
        return Store({socket.get(), sharing.deadline}, sharing.key)
            .share(sharing);
      });
}

} // namespace ccc
