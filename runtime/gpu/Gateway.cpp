#include "runtime/gpu/Gateway.h"

#include "runtime/base/Log.h"
#include "runtime/base/Mapping.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/geography/Geography.h"
#include "runtime/gpu/proxy/Relay.h"
#include "runtime/gpu/proxy/Thread.h"
#include "runtime/network/Transports.h"

#include <algorithm>
#include <bit>

namespace ccc {
namespace {

/// Headers and credits take 320 bytes for most links, so this is a dozen
/// channels both ways to every peer, and more to a few.
constexpr uint64_t kHeaderBytesForPeer = 8 << 10;
constexpr uint64_t kHeadersInPool = 64;

} // namespace

Result<std::unique_ptr<Gateway>>
Gateway::create(Fabric &fabric, TransportKind kind, const Settings &settings) {
  std::unique_ptr<Gateway> gateway(new Gateway(fabric, settings.firstFlag));
  return fabric.device()
      .within([&] { return gateway->setUp(kind, settings); })
      .map([&] { return std::move(gateway); });
}

Gateway::Gateway(Fabric &fabric, uint64_t flagOffset)
    : fabric(fabric), flagOffset(flagOffset) {
  pool.bytes = fabric.facts().network->poolBytes;
}

Gateway::~Gateway() {
  // Kernels and the driver's callbacks may outlast this.
  fabric.holdings().others.push_back(devicePool);
  fabric.holdings().others.push_back(orders);
  // A forked child lacks the thread, which may have left anything half done.
  if (!fabric.belongsToThisProcess())
    for (const Owned &each :
         {Owned(std::move(thread)), Owned(std::move(region)),
          Owned(std::move(transport))})
      fabric.holdings().others.push_back(each);
}

Status Gateway::setUp(TransportKind kind, const Settings &settings) {
  Exchange &exchange = fabric.exchange();
  Job &job = fabric.job();
  Status opened =
      net::openTransport(kind, settings.network).map([&](auto made) {
        transport = std::move(made);
      });
  Status direct = exchange.agree(
      opened.and_then([&] { return placePoolOnDevice(settings); }),
      Fabric::kActivity);
  if (job.failed())
    return tl::unexpected(job.failure());
  log(job.rank() == 0 ? LogLevel::Info : LogLevel::Debug, "rank ", job.rank(),
      direct ? " uses GPUDirect RDMA"
             : " stages its GPU's network traffic in host memory: " +
                   direct.error().message);
  if (!direct) {
    fabric.geography().stageNetworkTraffic();
    region.reset();
    dmabuf.reset();
    devicePool.reset();
    opened = opened.and_then([&] { return placePoolOnHost(); });
  }
  return exchange.agree(opened.and_then([&] { return startProxy(settings); }),
                        Fabric::kActivity);
}

Result<Gateway::Area> Gateway::pin(uint64_t name, uint64_t bytes) {
  Job &job = fabric.job();
  return job.attach({kDeviceRegion, name, job.rank()}, roundUpToPages(bytes))
      .and_then([&](std::span<std::byte> pages) {
        return fabric.device().pin(pages).map([&](const DeviceMemory &pinned) {
          fabric.holdings().others.push_back(pinned.owner);
          return Area{pages.data(), pinned.address, bytes};
        });
      })
      .map_error([](const Error &error) {
        return Error{error.code, "cannot pin host memory for the network (see "
                                 "CCC_NET_POOL): " +
                                     error.message};
      });
}

Result<std::unique_ptr<net::Region>>
Gateway::enrol(const DeviceMemory &memory) {
  net::GpuDirect ways = transport->gpuDirect();
  net::DeviceMemoryRange range{memory.address, roundUpToPages(pool.bytes)};
  if (!ways.byDmabuf)
    return transport->enrol(range);
  auto enrolled = fabric.device()
                      .exportDmabuf(range.address, range.bytes)
                      .and_then([&](FileDescriptor exported) {
                        dmabuf = std::move(exported);
                        return transport->enrol(net::DeviceMemoryRange{
                            range.address, range.bytes, dmabuf.get()});
                      });
  return enrolled || !ways.byAddress ? std::move(enrolled)
                                     : transport->enrol(range);
}

Status Gateway::placePoolOnDevice(const Settings &settings) {
  Device &device = fabric.device();
  if (!settings.network.gpuDirect)
    return makeError(cccInvalidUsage, "CCC_GPU_DIRECT is 0");
  if (net::GpuDirect ways = transport->gpuDirect();
      !ways.byDmabuf && !ways.byAddress)
    return makeError(cccInvalidUsage, transport->describe(),
                     " cannot reach GPU memory");
  if (!device.info().takesRdma)
    return makeError(cccInvalidUsage, device.info().name, " offers no RDMA");
  if (Status status = fabric.geography().checkGpuDirect(); !status)
    return status;
  return device.allocate(roundUpToPages(pool.bytes), Device::Use::Links)
      .and_then([&](const DeviceMemory &memory) {
        devicePool = memory.owner;
        pool.data = std::bit_cast<std::byte *>(memory.address);
        pool.address = memory.address;
        return enrol(memory);
      })
      .map([&](auto enrolled) { region = std::move(enrolled); });
}

Status Gateway::placePoolOnHost() {
  return pin(kNetworkPool, pool.bytes)
      .and_then([&](const Area &area) {
        pool = area;
        return transport->enrol(std::span(pool.data, pool.bytes));
      })
      .map([&](auto enrolled) { region = std::move(enrolled); });
}

Status Gateway::startProxy(const Settings &settings) {
  const NetworkFacts &facts = *fabric.facts().network;
  pool.taken = facts.collectiveBytes();
  return pin(kNetworkHeaders, pool.bytes / kHeadersInPool +
                                  facts.remoteRanks * kHeaderBytesForPeer)
      .and_then([&](const Area &area) {
        headers = area;
        return proxy::Inbox::create();
      })
      .and_then([&](std::shared_ptr<proxy::Inbox> made) {
        orders = std::move(made);
        auto railTo = [&places = fabric.geography()](uint32_t peer,
                                                     uint32_t channel) {
          return places.railTo(peer, channel, /*onDevice=*/true);
        };
        return proxy::Thread::start(
            {fabric.job(), *transport, *region, devicePool != nullptr, railTo},
            *orders, fabric.device(), settings);
      })
      .map([&](auto started) { thread = std::move(started); });
}

void Gateway::flush() {
  if (fabric.belongsToThisProcess())
    thread->flush();
}

proxy::Routes &Gateway::addRoutes(proxy::Routes routes) {
  return allRoutes.emplace_back(std::move(routes));
}

Result<Gateway::Notice> Gateway::takeNotice(uint32_t words) {
  using kernel::kHeaderBytes;
  uint64_t bytes = (words * sizeof(uint64_t) + kHeaderBytes - 1) /
                   kHeaderBytes * kHeaderBytes;
  if (bytes > headers.bytes - headers.taken)
    return makeError(cccSystemError, fabric.job().describe(fabric.job().rank()),
                     " has no room for the lengths of ",
                     counted(words, "forwarded block"), "; raise CCC_NET_POOL");
  uint64_t offset = std::exchange(headers.taken, headers.taken + bytes);
  return Notice{{reinterpret_cast<uint64_t *>(headers.data + offset), words},
                headers.address + offset};
}

Result<Gateway::Port *> Gateway::findPort(const LinkEnd &end, uint32_t channel,
                                          uint32_t slots) {
  std::tuple key(end, channel, slots);
  if (auto found = ports.find(key); found != ports.end())
    return &found->second;
  uint64_t bytes = proxy::Ring::bytesFor(slots);
  if (bytes > headers.bytes - headers.taken)
    return makeError(cccSystemError, fabric.job().describe(fabric.job().rank()),
                     " has no room for the headers of more than ",
                     counted(ports.size(), "network link"),
                     "; raise CCC_NET_POOL");
  return fabric.take(sizeof(uint64_t)).map([&](Address count) {
    uint64_t offset = std::exchange(headers.taken, headers.taken + bytes);
    proxy::Ring ring(headers.data + offset, slots, flagOffset, end.direction);
    return &ports.emplace(key, Port{ring, headers.address + offset, count})
                .first->second;
  });
}

Result<uint64_t> Gateway::placePayloads(const proxy::Routes &routes, Port &port,
                                        Slots slots) {
  uint64_t bytes = uint64_t{slots.count} * slots.bytes;
  if (routes.sharesPayloads) {
    // All links of a plan have the same slots.
    uint64_t offset = routes.routes.size() * bytes;
    if (offset + bytes <= fabric.facts().network->collectiveBytes())
      return offset;
  } else {
    if (!port.payloads && bytes <= pool.bytes - pool.taken)
      port.payloads = std::exchange(pool.taken, pool.taken + bytes);
    if (port.payloads)
      return *port.payloads;
  }
  return makeError(cccSystemError, fabric.job().describe(fabric.job().rank()),
                   " has no room for another network link of ",
                   counted(bytes, "byte"), " in its pool of ", pool.bytes,
                   "; raise CCC_NET_POOL");
}

Result<kernel::Link> Gateway::connect(proxy::Routes &routes, const Plan &plan,
                                      uint32_t channel, const LinkEnd &end,
                                      Slots slots) {
  const ProxyPlan &ends = routes.plans[channel];
  auto link = std::ranges::find(ends.links, end, &ProxyLink::end);
  if (link == ends.links.end() || end.protocol != Protocol::Simple)
    return makeError(cccInvalidUsage,
                     "the proxy program does not match the rows; compile the "
                     "bundle again");
  Result<Port *> port = findPort(end, channel, slots.count);
  if (!port)
    return tl::unexpected(port.error());
  return placePayloads(routes, **port, slots).map([&](uint64_t offset) {
    routes.routes.push_back(
        {.plan = &ends,
         .link = &*link,
         .channel = channel,
         .share = plan.share,
         .ring = &(*port)->ring,
         .payloads = pool.data + offset,
         .slotBytes = slots.bytes,
         .chunkStride = kernel::chunkStride(slots.bytes, plan.width)});
    return kernel::Link{.headers = (*port)->headers,
                        .payloads = pool.address + offset,
                        .credit = (*port)->headers +
                                  proxy::Ring::creditOffset(slots.count),
                        .count = (*port)->count,
                        .slotBytes = slots.bytes,
                        .slots = slots.count,
                        .protocol = static_cast<uint32_t>(end.protocol),
                        .peer = end.peer};
  });
}

} // namespace ccc
