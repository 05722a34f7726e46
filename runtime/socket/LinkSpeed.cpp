#include "runtime/socket/LinkSpeed.h"

#include "runtime/base/FileDescriptor.h"

#include <linux/if.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>

namespace ccc {
namespace {

constexpr int kEthernetHeader = 14;
/// TCP's has timestamps.
constexpr int kV4Headers = 20 + 32, kV6Headers = 40 + 32;

/// Zeros stand in for what is missing.
template <typename T>
T readFront(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char *>(&value), sizeof value);
  return value;
}

std::string_view skip(std::string_view bytes, size_t count) {
  return bytes.substr(std::min<size_t>(NLMSG_ALIGN(count), bytes.size()));
}

std::string_view findAttribute(std::string_view list, uint16_t type) {
  for (;;) {
    auto header = readFront<rtattr>(list);
    if (header.rta_len < sizeof header)
      return {};
    if ((header.rta_type & NLA_TYPE_MASK) == type)
      return skip(list.substr(0, header.rta_len), sizeof header);
    list = skip(list, header.rta_len);
  }
}

/// In bytes a second; 0 if the qdisc is of another kind.
uint64_t rateOfQdisc(std::string_view attributes) {
  if (findAttribute(attributes, TCA_KIND) != std::string_view("tbf\0", 4))
    return 0;
  std::string_view options = findAttribute(attributes, TCA_OPTIONS);
  return std::max<uint64_t>(
      readFront<tc_tbf_qopt>(findAttribute(options, TCA_TBF_PARMS)).rate.rate,
      readFront<uint64_t>(findAttribute(options, TCA_TBF_RATE64)));
}

/// A dump, since the kernel answers a request for one qdisc by telling all who
/// listen for changes.
uint64_t rateOfRootBucket(int index) {
  FileDescriptor route(
      socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  struct {
    nlmsghdr header;
    tcmsg body;
  } request{{sizeof request, RTM_GETQDISC, NLM_F_REQUEST | NLM_F_DUMP}, {}};
  if (::send(route.get(), &request, sizeof request, 0) < 0)
    return 0;
  // The kernel writes each part of its answer before the read returns.
  std::string buffer(32 << 10, '\0');
  for (ssize_t got = 0; (got = recv(route.get(), buffer.data(), buffer.size(),
                                    MSG_DONTWAIT)) > 0;) {
    for (std::string_view rest(buffer.data(), got); !rest.empty();) {
      auto header = readFront<nlmsghdr>(rest);
      if (header.nlmsg_type != RTM_NEWQDISC || header.nlmsg_len == 0)
        return 0;
      std::string_view body =
          skip(rest.substr(0, header.nlmsg_len), sizeof header);
      auto qdisc = readFront<tcmsg>(body);
      if (qdisc.tcm_ifindex == index && qdisc.tcm_parent == TC_H_ROOT)
        return rateOfQdisc(skip(body, sizeof qdisc));
      rest = skip(rest, header.nlmsg_len);
    }
  }
  return 0;
}

} // namespace

double tcpRateOf(const Interface &interface) {
  FileDescriptor probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  interface.name.copy(request.ifr_name, IFNAMSIZ - 1);
  double rate = interface.megabits * 1e6 / 8;
  if (ioctl(probe.get(), SIOCGIFINDEX, &request) == 0)
    if (auto bucket =
            static_cast<double>(rateOfRootBucket(request.ifr_ifindex));
        bucket > 0 && (rate == 0 || bucket < rate))
      rate = bucket;
  int headers = interface.address.isV4() ? kV4Headers : kV6Headers;
  if (ioctl(probe.get(), SIOCGIFMTU, &request) != 0 ||
      request.ifr_mtu <= headers)
    return rate;
  return rate * (request.ifr_mtu - headers) /
         (request.ifr_mtu + kEthernetHeader);
}

} // namespace ccc
