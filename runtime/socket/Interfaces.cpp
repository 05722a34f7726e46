#include "runtime/socket/Interfaces.h"

#include "format/Files.h"
#include "runtime/base/FileDescriptor.h"
#include "runtime/base/System.h"
#include "runtime/socket/Digest.h"
#include "runtime/socket/NameFilter.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <tuple>

namespace ccc {
namespace {

/// A container's only way out is a veth, so that comes before a bridge.
enum class Kind : uint8_t { Physical, Veth, LastResort };

/// The filter's rank, the kind, the negated speed, and whether it is IPv6.
using Order = std::tuple<uint32_t, Kind, int64_t, bool>;

template <typename Query>
bool askDriver(const FileDescriptor &probe, const std::string &name,
               Query &query) {
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char *>(&query);
  return ioctl(probe.get(), SIOCETHTOOL, &request) == 0;
}

Kind kindOf(const Interface &interface, std::string_view driver) {
  constexpr std::array kNames = {"docker",  "podman", "virbr",   "br-", "cni",
                                 "flannel", "cali",   "kube",    "lxc", "lxd",
                                 "vmnet",   "usb",    "vboxnet", "lo"};
  constexpr std::array<std::string_view, 6> kDrivers = {
      "bridge", "tun", "dummy", "vxlan", "openvswitch", "cdc_ether"};
  auto begins = [&](const char *name) {
    return interface.name.starts_with(name);
  };
  if (interface.address.isLinkLocal() || std::ranges::any_of(kNames, begins) ||
      std::ranges::count(kDrivers, driver) != 0)
    return Kind::LastResort;
  return driver == "veth" ? Kind::Veth : Kind::Physical;
}

/// 0 if the driver does not say.
uint32_t megabitsOf(const FileDescriptor &probe, const std::string &name) {
  ethtool_cmd settings{.cmd = ETHTOOL_GSET};
  if (!askDriver(probe, name, settings))
    return 0;
  uint32_t speed = ethtool_cmd_speed(&settings);
  return speed == static_cast<uint32_t>(SPEED_UNKNOWN) ? 0 : speed;
}

uint32_t prefixBitsOf(const sockaddr *netmask) {
  auto mask = IpAddress::from(netmask);
  if (!mask)
    return 128;
  // The mapping adds 16 set bits, after 80 clear ones that count too.
  uint32_t bits = netmask->sa_family == AF_INET ? 80 : 0;
  for (uint8_t byte : mask->bytes)
    bits += std::popcount(byte);
  return bits;
}

/// Null if it can be used.
const char *flawOf(const ifaddrs &entry, const IpAddress &address) {
  if (!(entry.ifa_flags & IFF_UP))
    return "down";
  // IFF_RUNNING follows the carrier by up to a second, in which a container's
  // program may well start.
  bool hasCarrier =
      (entry.ifa_flags & (IFF_LOWER_UP | IFF_DORMANT)) == IFF_LOWER_UP;
  if (!hasCarrier && !(entry.ifa_flags & IFF_RUNNING))
    return "no carrier";
  // A peer would have to know which of its own interfaces leads here.
  if (address.isLinkLocal() && !address.isV4())
    return "link-local";
  return nullptr;
}

Error explainNone(std::string_view filter,
                  const std::vector<std::string> &seen) {
  std::string cause = filter.empty()
                          ? "no network interface can be used"
                          : concat("CCC_SOCKET_IFNAME='", filter,
                                   "' leaves no interface that can be used");
  return {filter.empty() ? cccSystemError : cccInvalidUsage,
          concat(cause, "; this machine has ",
                 seen.empty() ? "none with an address" : commaSeparated(seen))};
}

} // namespace

bool Interface::sharesSubnetWith(const IpAddress &other) const {
  for (uint32_t bit = 0; bit < prefixBits; ++bit)
    if ((address.bytes[bit / 8] ^ other.bytes[bit / 8]) & (0x80 >> bit % 8))
      return false;
  return address.isV4() == other.isV4();
}

Result<Interfaces> Interfaces::list(std::string_view filterText) {
  ifaddrs *first = nullptr;
  if (retryInterrupted([&] { return getifaddrs(&first); }) < 0)
    return makeSystemError("cannot list the network interfaces");
  std::unique_ptr<ifaddrs, void (*)(ifaddrs *)> owner(first, freeifaddrs);
  // Without it, interfaces are ranked by name alone.
  FileDescriptor probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  NameFilter filter(filterText);

  Interfaces result{.isFiltered = !filterText.empty()};
  std::multimap<Order, Interface> candidates;
  std::vector<std::string> seen;
  for (ifaddrs *entry = first; entry; entry = entry->ifa_next) {
    auto address = IpAddress::from(entry->ifa_addr);
    if (!address)
      continue;
    Interface interface{entry->ifa_name, *address,
                        prefixBitsOf(entry->ifa_netmask)};
    const char *flaw = flawOf(*entry, *address);
    seen.push_back(concat(interface.name, " (", address->text(),
                          flaw ? concat(", ", flaw) : "", ')'));
    auto rank = filter.rank(interface.name);
    if (flaw || !rank)
      continue;
    if (*address == IpAddress::loopback())
      result.network = networkNamespace();
    if (address->isLoopback() && !filter.isExplicit())
      continue;
    ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO};
    askDriver(probe, interface.name, info);
    interface.busAddress = info.bus_info;
    Kind kind = kindOf(interface, info.driver);
    interface.isLastResort = kind == Kind::LastResort;
    interface.megabits = megabitsOf(probe, interface.name);
    candidates.emplace(
        Order{*rank, kind, -int64_t{interface.megabits}, !address->isV4()},
        interface);
  }
  if (candidates.empty() && result.network == 0)
    return tl::unexpected(explainNone(filterText, seen));
  for (auto &[order, interface] : candidates)
    result.usable.push_back(std::move(interface));
  return result;
}

Contact Interfaces::contact(uint16_t port) const {
  Contact result{.port = port, .network = network};
  for (const Interface &interface : usable)
    result.addresses.push_back(interface.address);
  return result;
}

std::string Interfaces::nameOf(const IpAddress &local) const {
  auto found = std::ranges::find(usable, local, &Interface::address);
  if (found != usable.end())
    return found->name;
  return local.isLoopback() ? "lo" : local.text();
}

uint32_t networkNamespace() {
  struct stat space{};
  auto boot = readFile("/proc/sys/kernel/random/boot_id", 64);
  if (!boot || stat("/proc/thread-self/ns/net", &space) != 0)
    return kUnknownNamespace;
  Digest digest = keyedDigest(*boot, concat(space.st_ino));
  uint32_t hash = 0;
  std::memcpy(&hash, digest.data(), sizeof hash);
  return std::max(hash, kUnknownNamespace + 1);
}

} // namespace ccc
