// The addresses of this machine that ccc may use, as they were when listed.

#ifndef CCC_RUNTIME_SOCKET_INTERFACES_H
#define CCC_RUNTIME_SOCKET_INTERFACES_H

#include "runtime/socket/Address.h"

namespace ccc {

/// One address of a network interface.
struct Interface {
  bool sharesSubnetWith(const IpAddress &other) const;

  std::string name;
  IpAddress address;
  /// Of the 128 in `Address::bytes`.
  uint32_t prefixBits = 128;
  /// A bridge, tunnel or the like that seldom leads to the other nodes.
  bool isLastResort = false;
  /// As its driver says: 0 and empty if that does not.
  uint32_t megabits = 0;
  std::string busAddress;
};

struct Interfaces {
  /// `filter` is NetworkSettings::interfaces. Fails if it admits nothing. The
  /// calling thread's network namespace counts.
  static Result<Interfaces> list(std::string_view filter);

  /// For a listener at `port` on all of these.
  Contact contact(uint16_t port) const;
  /// Of this end of a connection: "eth0", or else the address.
  std::string nameOf(const IpAddress &local) const;

  /// Best first. Loopback is here only if the filter names it.
  std::vector<Interface> usable;
  /// `networkNamespace()`, or 0 if the filter rules out loopback.
  uint32_t network = 0;
  /// Whether there is a filter. If so, nobody is admitted by another address.
  bool isFiltered = false;
};

/// A hash of the running kernel and the calling thread's network namespace.
/// Never 0. Two machines may have the same by chance, or by being clones.
uint32_t networkNamespace();
/// What that returns without /proc, or without a descriptor to spare.
inline constexpr uint32_t kUnknownNamespace = 1;

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_INTERFACES_H
