#include "runtime/network/verbs/Rail.h"

#include "runtime/base/Log.h"
#include "runtime/base/System.h"
#include "runtime/socket/NameFilter.h"

#include <endian.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace ccc::net::verbs {
namespace {

std::string readPortAttribute(const Rail &rail, const std::string &path) {
  return rail.adapter->readAttribute(concat("ports/", rail.port, '/', path));
}

/// A container's table has holes where other namespaces have entries.
std::optional<Gid> readGid(const Rail &rail, uint32_t index) {
  ibv_gid entry{};
  if (api().queryGid(rail.adapter->context.get(), rail.port,
                     static_cast<int>(index), &entry) != 0 ||
      entry.global.interface_id == 0)
    return std::nullopt;
  return std::to_array(entry.raw);
}

Fabric readFabric(const Rail &rail, const ibv_port_attr &port, uint32_t index) {
  if (port.link_layer != IBV_LINK_LAYER_ETHERNET)
    return Fabric::InfiniBand;
  return readPortAttribute(rail, concat("gid_attrs/types/", index)) == "RoCE v2"
             ? Fabric::RoceV2
             : Fabric::RoceV1;
}

Status chooseGid(Rail &rail, const ibv_port_attr &port,
                 std::optional<uint32_t> forced) {
  constexpr int kAddressable = 256;
  bool searches = !forced && port.link_layer == IBV_LINK_LAYER_ETHERNET;
  uint32_t first = forced.value_or(0);
  uint32_t end =
      searches ? std::min(port.gid_tbl_len, kAddressable) : first + 1;
  std::optional<uint32_t> best;
  for (uint32_t index = first; index < end; ++index) {
    std::optional<Gid> gid = readGid(rail, index);
    if (!gid)
      continue;
    Fabric fabric = readFabric(rail, port, index);
    if (uint32_t reach = reachOf(*gid, fabric); reach > best) {
      best = reach;
      rail.gidIndex = index;
      rail.address.gid = *gid;
      rail.address.fabric = fabric;
    }
  }
  if (best)
    return {};
  return makeError(cccSystemError, rail.name, " has no GID",
                   forced ? concat(' ', first, " (see CCC_IB_GID_INDEX)") : "");
}

/// Two limited members of a partition cannot reach each other.
uint16_t choosePartition(const Rail &rail, const ibv_port_attr &port) {
  constexpr uint16_t kFullMember = 0x8000;
  for (uint16_t index = 0; index < port.pkey_tbl_len; ++index) {
    __be16 key = 0;
    if (api().queryPkey(rail.adapter->context.get(), rail.port, index, &key) ==
            0 &&
        be16toh(key) > kFullMember)
      return index;
  }
  return 0;
}

/// From "2.5 Gb/sec (1X SDR)". The port's attributes cannot hold XDR's speed.
uint32_t readMegabits(const Rail &rail) {
  std::string rate = readPortAttribute(rail, "rate");
  double gigabits = 0;
  std::from_chars(rate.data(), rate.data() + rate.size(), gigabits);
  return static_cast<uint32_t>(gigabits * 1000);
}

Result<Rail> readRail(std::shared_ptr<Adapter> adapter, uint8_t number,
                      const NetworkSettings &settings) {
  Rail rail{.adapter = std::move(adapter), .port = number};
  rail.name = concat(rail.adapter->name(), ':', number);
  std::optional<ibv_port_attr> port = rail.adapter->queryPort(number);
  if (!port || port->state != IBV_PORT_ACTIVE)
    return makeError(cccSystemError, rail.name, " is not active");
  if (Status chosen = chooseGid(rail, *port, settings.gidIndex); !chosen)
    return tl::unexpected(chosen.error());
  rail.address.lid = port->lid;
  rail.address.mtu = port->active_mtu;
  rail.partitionIndex = choosePartition(rail, *port);
  rail.needsGlobalRoute = rail.address.fabric != Fabric::InfiniBand ||
                          (port->flags & IBV_QPF_GRH_REQUIRED) != 0;
  rail.megabits = readMegabits(rail);
  return rail;
}

struct Search {
  void visit(ibv_device *device);

  const NetworkSettings &settings;
  NameFilter filter{settings.verbsDevices};
  std::vector<Rail> rails;
  /// Why each device or port that is not among them is not.
  std::vector<std::string> reasons;
};

void Search::visit(ibv_device *device) {
  // iWARP connects only through rdma_cm, and EFA has no reliable connections.
  if (device->transport_type != IBV_TRANSPORT_IB) {
    reasons.push_back(concat(device->name, " is neither InfiniBand nor RoCE"));
    return;
  }
  Result<std::shared_ptr<Adapter>> adapter = Adapter::open(device);
  if (!adapter) {
    reasons.push_back(adapter.error().message);
    return;
  }
  ibv_device_attr attributes{};
  if (int error = api().queryDevice((*adapter)->context.get(), &attributes))
    reasons.push_back(
        concat("cannot query ", device->name, ": ", describeErrno(error)));
  for (uint32_t port = 1; port <= attributes.phys_port_cnt; ++port) {
    if (!filter.rank(device->name, port))
      reasons.push_back(
          concat("CCC_IB_HCA leaves out ", device->name, ':', port));
    else if (Result<Rail> rail = readRail(*adapter, port, settings))
      rails.push_back(std::move(*rail));
    else
      reasons.push_back(rail.error().message);
  }
}

} // namespace

Result<std::vector<Rail>> findRails(const NetworkSettings &settings) {
  if (Status loaded = loadApi(); !loaded)
    return tl::unexpected(loaded.error());
  int count = 0;
  std::unique_ptr<ibv_device *, void (*)(ibv_device **)> list(
      api().getDeviceList(&count), api().freeDeviceList);
  if (!list || count == 0)
    return makeError(cccSystemError, "there is no RDMA device");

  Search search{settings};
  for (ibv_device *device : std::span(list.get(), count))
    search.visit(device);
  if (search.rails.empty())
    return makeError(cccSystemError, commaSeparated(search.reasons));
  for (const std::string &reason : search.reasons)
    log(LogLevel::Debug, "verbs: ", reason);

  if (!search.filter.isExplicit())
    keepComputeFabric(search.rails);
  std::ranges::sort(search.rails, [&](const Rail &a, const Rail &b) {
    auto order = search.filter.rank(a.adapter->name(), a.port) <=>
                 search.filter.rank(b.adapter->name(), b.port);
    return order != 0 ? order < 0
                      : strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  return std::move(search.rails);
}

std::string_view nameOf(Fabric fabric) {
  if (fabric == Fabric::InfiniBand)
    return "InfiniBand";
  return fabric == Fabric::RoceV1 ? "RoCE v1" : "RoCE v2";
}

std::string describe(const Rail &rail) {
  uint32_t tenths = rail.megabits % 1000 / 100;
  return concat(rail.name, " (", nameOf(rail.address.fabric), ", GID ",
                rail.gidIndex, ", ", rail.megabits / 1000,
                tenths ? concat('.', tenths) : "", " Gbit/s, MTU ",
                128U << rail.address.mtu, ')');
}

uint32_t reachOf(const Gid &gid, Fabric fabric) {
  constexpr std::array<uint8_t, 12> kMapped = {0, 0, 0, 0, 0,    0,
                                               0, 0, 0, 0, 0xff, 0xff};
  bool isIpv4 = std::equal(kMapped.begin(), kMapped.end(), gid.begin());
  bool isLinkLocal = isIpv4 ? gid[12] == 169 && gid[13] == 254
                            : gid[0] == 0xfe && (gid[1] & 0xc0) == 0x80;
  return (fabric == Fabric::RoceV2 ? 4 : 0) + (isLinkLocal ? 0 : 2) +
         (isIpv4 ? 1 : 0);
}

void keepComputeFabric(std::vector<Rail> &rails) {
  auto isEthernet = [](const Rail &rail) {
    return rail.address.fabric != Fabric::InfiniBand;
  };
  auto fastest = [&](bool ethernet) {
    uint32_t best = 0;
    for (const Rail &rail : rails)
      if (isEthernet(rail) == ethernet)
        best = std::max(best, rail.megabits);
    return best;
  };
  bool ethernet =
      std::ranges::all_of(rails, isEthernet) || fastest(true) > fastest(false);
  uint32_t least = fastest(ethernet) / 2;
  std::erase_if(rails, [&](const Rail &rail) {
    return isEthernet(rail) != ethernet || rail.megabits < least;
  });
}

} // namespace ccc::net::verbs
