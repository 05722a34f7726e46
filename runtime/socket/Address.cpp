#include "runtime/socket/Address.h"

#include "runtime/base/System.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace ccc {
namespace {

constexpr size_t kV4Bytes = 4;
constexpr size_t kV6Bytes = 16;
constexpr size_t kV4Offset = kV6Bytes - kV4Bytes;
constexpr size_t kCountOffset = sizeof(uint16_t) + sizeof(uint32_t);

IpAddress fromV4(const void *four) {
  IpAddress address;
  address.bytes[kV4Offset - 2] = address.bytes[kV4Offset - 1] = 0xff;
  std::memcpy(&address.bytes[kV4Offset], four, kV4Bytes);
  return address;
}

IpAddress fromV6(const void *sixteen) {
  IpAddress address;
  std::memcpy(address.bytes.data(), sixteen, kV6Bytes);
  return address;
}

template <typename Native>
SocketAddress wrap(const Native &native) {
  SocketAddress result{.length = sizeof native};
  std::memcpy(&result.storage, &native, sizeof native);
  return result;
}

template <typename T>
bool take(std::string_view &bytes, T &value) {
  if (bytes.size() < sizeof value)
    return false;
  bytes.copy(reinterpret_cast<char *>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return true;
}

void append(std::string &bytes, const void *data, size_t length) {
  bytes.append(static_cast<const char *>(data), length);
}

} // namespace

std::optional<IpAddress> IpAddress::from(const sockaddr *address) {
  if (address && address->sa_family == AF_INET)
    return fromV4(&reinterpret_cast<const sockaddr_in *>(address)->sin_addr);
  if (address && address->sa_family == AF_INET6)
    return fromV6(&reinterpret_cast<const sockaddr_in6 *>(address)->sin6_addr);
  return std::nullopt;
}

std::optional<IpAddress> IpAddress::parse(const std::string &text) {
  in6_addr parsed{};
  if (inet_pton(AF_INET, text.c_str(), &parsed) == 1)
    return fromV4(&parsed);
  if (inet_pton(AF_INET6, text.c_str(), &parsed) == 1)
    return fromV6(&parsed);
  return std::nullopt;
}

IpAddress IpAddress::loopback() {
  uint32_t native = htonl(INADDR_LOOPBACK);
  return fromV4(&native);
}

bool IpAddress::isV4() const { return *this == fromV4(&bytes[kV4Offset]); }

bool IpAddress::isLoopback() const {
  return isV4() ? bytes[kV4Offset] == IN_LOOPBACKNET
                : *this == fromV6(&in6addr_loopback);
}

bool IpAddress::isLinkLocal() const {
  return isV4() ? bytes[kV4Offset] == 169 && bytes[kV4Offset + 1] == 254
                : bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
}

SocketAddress IpAddress::withPort(uint16_t port) const {
  if (isV4()) {
    sockaddr_in native{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&native.sin_addr, &bytes[kV4Offset], kV4Bytes);
    return wrap(native);
  }
  sockaddr_in6 native{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&native.sin6_addr, bytes.data(), kV6Bytes);
  return wrap(native);
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  inet_ntop(isV4() ? AF_INET : AF_INET6, &bytes[isV4() ? kV4Offset : 0],
            buffer.data(), buffer.size());
  return buffer.data();
}

std::string IpAddress::text(uint16_t port) const {
  return isV4() ? concat(text(), ':', port) : concat('[', text(), "]:", port);
}

std::string Contact::encode(size_t limit) const {
  std::string bytes;
  append(bytes, &port, sizeof port);
  append(bytes, &network, sizeof network);
  bytes += '\0';
  uint8_t count = 0;
  for (const IpAddress &address : addresses) {
    size_t length = address.isV4() ? kV4Bytes : kV6Bytes;
    if (bytes.size() + 1 + length > limit || count == UINT8_MAX)
      continue;
    bytes += static_cast<char>(length);
    append(bytes, &address.bytes[kV6Bytes - length], length);
    ++count;
  }
  bytes[kCountOffset] = static_cast<char>(count);
  return bytes;
}

std::optional<Contact> Contact::decode(std::string_view &bytes) {
  Contact contact;
  uint8_t count = 0;
  if (!take(bytes, contact.port) || !take(bytes, contact.network) ||
      !take(bytes, count))
    return std::nullopt;
  for (; count > 0; --count) {
    uint8_t length = 0;
    if (!take(bytes, length) || (length != kV4Bytes && length != kV6Bytes) ||
        bytes.size() < length)
      return std::nullopt;
    contact.addresses.push_back(length == kV4Bytes ? fromV4(bytes.data())
                                                   : fromV6(bytes.data()));
    bytes.remove_prefix(length);
  }
  return contact;
}

Result<Contact> Contact::resolve(const std::string &host, uint16_t port) {
  addrinfo hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo *first = nullptr;
  if (int code = getaddrinfo(host.c_str(), nullptr, &hints, &first)) {
    std::string cause =
        code == EAI_SYSTEM ? describeErrno(errno) : gai_strerror(code);
    return makeError(cccSystemError, "cannot find the host '", host,
                     "': ", cause);
  }
  std::unique_ptr<addrinfo, void (*)(addrinfo *)> owner(first, freeaddrinfo);
  Contact contact{.port = port};
  for (addrinfo *entry = first; entry; entry = entry->ai_next) {
    auto address = IpAddress::from(entry->ai_addr);
    if (address && std::ranges::count(contact.addresses, *address) == 0)
      contact.addresses.push_back(*address);
  }
  return contact;
}

} // namespace ccc
