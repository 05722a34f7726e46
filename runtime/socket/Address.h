// Where a listener is: IP addresses, and the contact that lists them.

#ifndef CCC_RUNTIME_SOCKET_ADDRESS_H
#define CCC_RUNTIME_SOCKET_ADDRESS_H

#include "runtime/base/Error.h"

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

/// As system calls take it.
struct SocketAddress {
  sockaddr *get() { return reinterpret_cast<sockaddr *>(&storage); }

  sockaddr_storage storage{};
  socklen_t length = sizeof storage;
};

/// An IPv4 or IPv6 address, with no port.
struct IpAddress {
  /// Nothing if it is of another family.
  static std::optional<IpAddress> from(const sockaddr *address);
  /// Nothing unless `text` is numeric.
  static std::optional<IpAddress> parse(const std::string &text);
  /// 127.0.0.1.
  static IpAddress loopback();

  bool isV4() const;
  bool isLoopback() const;
  bool isLinkLocal() const;
  SocketAddress withPort(uint16_t port) const;
  /// "10.0.0.7", "fd00::7".
  std::string text() const;
  /// "10.0.0.7:4000", "[fd00::7]:4000".
  std::string text(uint16_t port) const;

  bool operator==(const IpAddress &) const = default;

  /// IPv4 is mapped: ::ffff:a.b.c.d.
  std::array<uint8_t, 16> bytes{};
};

/// All that a dialer needs to know of a listener.
struct Contact {
  /// 7 bytes, plus 5 for each IPv4 address and 17 for each IPv6 one. Those that
  /// do not fit in `limit` are left out.
  std::string encode(size_t limit = 255) const;
  /// Takes one off the front of `bytes`. Nothing if it is malformed.
  static std::optional<Contact> decode(std::string_view &bytes);
  /// `host` is a name or a numeric address. It blocks while a name is looked
  /// up.
  static Result<Contact> resolve(const std::string &host, uint16_t port);

  bool operator==(const Contact &) const = default;

  uint16_t port = 0;
  /// A dialer whose `networkNamespace()` is this may use loopback. 0 for none.
  uint32_t network = 0;
  /// Best first.
  std::vector<IpAddress> addresses;
};

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_ADDRESS_H
