#include "runtime/gpu/Registry.h"

#include "runtime/base/Log.h"
#include "runtime/bootstrap/Job.h"

#include <algorithm>

namespace ccc {

Registry::Registry(Endpoint &endpoint)
    : endpoint(endpoint), fabric(endpoint.fabric()),
      mapped(fabric.job().ranks()), notices(fabric.job().ranks()) {}

Registry::~Registry() {
  std::vector<Owned> &kept = fabric.holdings().others;
  kept.insert(kept.end(), useless.begin(), useless.end());
  for (const auto &ofRank : mapped)
    for (const auto &[number, mapping] : ofRank)
      kept.push_back(mapping.memory.owner);
}

std::string_view Registry::activity() const {
  return notices[fabric.job().rank()].ends ? "cccCommDeregister"
                                           : "cccCommRegister";
}

void Registry::announce(const Change &change) {
  Notice &notice = notices[fabric.job().rank()];
  notice = {.number = change.number, .ends = change.ends};
  if (!notice.ends) {
    auto buffer = reinterpret_cast<Address>(change.buffer);
    own[notice.number] = {buffer, change.bytes};
    Device &device = fabric.device();
    PointerInfo where =
        change.bytes ? device.classify(change.buffer) : PointerInfo{};
    if (fabric.facts().lends && where.kind == MemoryKind::Device &&
        where.ordinal == device.info().ordinal && buffer >= where.base &&
        change.bytes <= where.bytes &&
        buffer - where.base <= where.bytes - change.bytes) {
      Result<IpcHandle> handle = device.exportMemory(where.base);
      notice.base = where.base;
      notice.exported = handle.has_value();
      notice.handle = handle.value_or(IpcHandle{});
    }
  }
  fabric.exchange().postValue(notice);
}

/// This rank's address for the allocation that `rank` announced, or 0.
Address Registry::mapAllocation(uint32_t rank) {
  const Notice &notice = notices[rank];
  const Peer &peer = fabric.peer(rank);
  bool isNear = peer.inThisProcess && peer.device == fabric.device().info().id;
  // Memory that has no IPC handle, such as a pool's, is also not covered by
  // peer access.
  if (!notice.base || (!isNear && !notice.exported))
    return 0;
  auto known = std::ranges::find_if(mapped[rank], [&](const auto &each) {
    return each.second.base == notice.base;
  });
  Result<DeviceMemory> memory = DeviceMemory{notice.base};
  if (known != mapped[rank].end())
    memory = known->second.memory;
  else if (!peer.inThisProcess)
    memory = fabric.device().importMemory(notice.handle);
  if (!memory) {
    log(LogLevel::Info, "a registered buffer of rank ", rank,
        " will be staged: ", memory.error().message);
    return 0;
  }
  mapped[rank][notice.number] = {notice.base, *memory};
  return memory->address;
}

/// A graph that lent the buffer sends copies from now on.
Status Registry::withdraw() {
  auto ended = own.extract(notices[fabric.job().rank()].number);
  if (!ended.mapped().views)
    return {};
  std::vector<uint64_t> views(mapped.size(), kernel::kNoView);
  return fabric.device().upload(ended.mapped().views,
                                std::as_bytes(std::span(views)));
}

Status Registry::map() {
  Job &job = fabric.job();
  Exchange &exchange = fabric.exchange();
  if (Status status = exchange.await(activity()); !status)
    return status;
  for (uint32_t rank = 0; rank < job.ranks(); ++rank)
    notices[rank] = exchange.read<Notice>(rank);
  // Every rank has made all its earlier launches, so these can end.
  if (std::ranges::any_of(notices, &Notice::ends) && !endpoint.awaitLaunches())
    return tl::unexpected(job.failure());
  if (notices[job.rank()].ends)
    if (Status status = withdraw(); !status)
      return tl::unexpected(job.fail(status.error()));

  useless.clear();
  std::vector<Address> addresses(fabric.neighboursOf(job.rank()).size());
  for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
    if (notices[rank].ends)
      mapped[rank].erase(notices[rank].number);
    else if (job.isLocal(rank))
      addresses[fabric.peer(rank).position] = mapAllocation(rank);
    else
      mapped[rank][notices[rank].number] = {};
  }
  exchange.post(std::as_bytes(std::span(addresses)));
  return {};
}

Status Registry::publishViews() {
  uint32_t rank = fabric.job().rank();
  const Notice &notice = notices[rank];
  std::vector<uint64_t> views(mapped.size(), kernel::kNoView);
  for (uint32_t reader : fabric.neighboursOf(rank))
    views[reader] =
        fabric.exchange().read<Address>(reader, fabric.peer(rank).position) -
        notice.base;
  auto bytes = std::as_bytes(std::span(views));
  return fabric.take(bytes.size()).and_then([&](Address address) {
    own[notice.number].views = address;
    return fabric.device().upload(address, bytes);
  });
}

bool Registry::isReadable(uint32_t owner) const {
  return std::ranges::all_of(fabric.neighboursOf(owner), [&](uint32_t reader) {
    return fabric.exchange().read<Address>(reader,
                                           fabric.peer(owner).position) != 0;
  });
}

Status Registry::conclude() {
  Job &job = fabric.job();
  if (Status status = fabric.exchange().await(activity()); !status)
    return status;
  for (uint32_t owner = 0; owner < job.ranks(); ++owner)
    if (!isReadable(owner))
      if (auto node = mapped[owner].extract(notices[owner].number))
        useless.push_back(node.mapped().memory.owner);
  lenders = std::ranges::count_if(
      mapped, [](const auto &ofRank) { return !ofRank.empty(); });

  const Notice &notice = notices[job.rank()];
  if (mapped[job.rank()].contains(notice.number))
    if (Status status = publishViews(); !status)
      return tl::unexpected(job.fail(status.error()));
  return {};
}

Address Registry::viewsOf(const void *buffer, uint64_t bytes) const {
  auto address = reinterpret_cast<Address>(buffer);
  for (const auto &[number, each] : own)
    if (each.views && address >= each.buffer && bytes <= each.bytes &&
        address - each.buffer <= each.bytes - bytes)
      return each.views;
  return 0;
}

} // namespace ccc
