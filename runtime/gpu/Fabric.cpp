#include "runtime/gpu/Fabric.h"

#include "format/kernel/Launch.h"
#include "runtime/base/Log.h"
#include "runtime/base/Mapping.h"
#include "runtime/base/Spelling.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/catalog/LoadedBundle.h"
#include "runtime/geography/Geography.h"
#include "runtime/gpu/Reach.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>

namespace ccc {
namespace {

constexpr uint32_t kEmulatedArenaMebibytes = 16;
/// The emulator's slots are short, and so is its pool.
constexpr uint64_t kEmulatedPoolDivisor = 32;

/// Process ids repeat across namespaces.
struct ProcessName {
  uint64_t value = uint64_t{std::random_device()()} << 32 | getpid();
};

/// Nodes may be parts of one machine, and so share a GPU, while AMD's device
/// ids repeat from machine to machine.
using MachineName = std::array<char, 36>;

MachineName nameMachine() {
  MachineName name{};
  std::ifstream("/proc/sys/kernel/random/boot_id")
      .read(name.data(), name.size());
  return name;
}

/// What a rank tells the others about itself.
struct Card {
  DeviceId device{};
  MachineName machine{};
  uint64_t process = 0;
  Address arena = 0;
  uint64_t arenaBytes = 0;
  uint64_t poolBytes = 0;
  IpcHandle handle{};
  uint32_t residentBlocks = 0;
  bool exported = false;
  bool lends = false;
  bool emulated = false;

  auto gpu() const { return std::pair(machine, device); }
};

std::vector<std::vector<uint32_t>> listMembers(const Job &job) {
  std::vector<std::vector<uint32_t>> members(job.nodes());
  for (uint32_t rank = 0; rank < job.ranks(); ++rank)
    members[job.nodeOf()[rank]].push_back(rank);
  return members;
}

} // namespace

/// Each step is one or more rounds, which all ranks take together.
class Fabric::Builder {
public:
  Builder(Fabric &fabric, const Settings &settings)
      : fabric(fabric), settings(settings), job(fabric.job()),
        device(fabric.device()), holdings(fabric.holdings()),
        exchange(fabric.exchange()),
        neighbours(fabric.neighboursOf(job.rank())) {}

  Status run(std::span<const LoadedBundle *const> bundles) {
    return exchange
        .agree(allocate(), kActivity)
        // Every rank has now let go of what it had of earlier jobs.
        .map([&] { freeRetired(device); })
        .and_then([&] { return loadAll(bundles); })
        .and_then([&] { return exchangeCards(); })
        .and_then([&] { return exchangeReach(); })
        .and_then([&] { return exchange.agree(pinHostArenas(), kActivity); });
  }

private:
  Result<Address> keep(Result<DeviceMemory> memory) {
    return memory.map([&](const DeviceMemory &each) {
      holdings.others.push_back(each.owner);
      return each.address;
    });
  }

  Status allocate() {
    uint32_t mebibytes = settings.deviceMebibytes.value_or(
        device.info().emulated ? kEmulatedArenaMebibytes : kArenaMebibytes);
    arenaBytes = uint64_t{mebibytes} << 20;
    auto arena = device.allocate(arenaBytes, Device::Use::Links);
    if (!arena)
      return makeError(arena.error().code, "cannot set aside ", mebibytes,
                       " MiB (see CCC_DEVICE_MEMORY): ", arena.error().message);
    holdings.arena = std::move(*arena);
    return job.attach({kDeviceRegion, kMailbox, job.rank()}, pageBytes())
        .and_then([&](std::span<std::byte> page) {
          fabric.mailboxOnHost =
              reinterpret_cast<kernel::Mailbox *>(page.data());
          return keep(device.pin(page));
        })
        .map([&](Address address) { fabric.mailboxOnDevice = address; })
        .and_then([&] { return device.createEvent(/*timed=*/false); })
        .map([&](Owned event) { holdings.launched = std::move(event); });
  }

  Result<BundleKernels> load(const LoadedBundle &bundle) {
    std::vector<std::string> symbols{std::string(kernel::kGeneralKernel)};
    for (const Schedule &schedule : bundle.schedules())
      for (const StraightKernel &straight : schedule.straightKernels)
        if (straight.ranks == job.ranks() && job.nodes() == 1)
          symbols.push_back(straight.symbol);
    Result<Module> module = bundle.codeObjects().and_then(
        [&](auto objects) { return device.load(objects, symbols); });
    if (!module)
      return makeError(module.error().code, bundle.name(), ": ",
                       module.error().message);
    holdings.others.push_back(module->owner);
    fabric.resident =
        std::min(fabric.resident, module->kernels.front().residentBlocks);
    BundleKernels kernels{module->kernels.front().function};
    for (size_t i = 1; i < symbols.size(); ++i)
      kernels.straight[symbols[i]] = module->kernels[i].function;
    return kernels;
  }

  /// A bundle without code for some GPU still serves host calls.
  Status loadAll(std::span<const LoadedBundle *const> bundles) {
    for (const LoadedBundle *bundle : bundles) {
      Result<BundleKernels> kernels = load(*bundle);
      Status agreed =
          exchange.agree(kernels.map([](const BundleKernels &) {}), kActivity);
      if (job.failed())
        return tl::unexpected(job.failure());
      if (!agreed)
        kernels = tl::unexpected(agreed.error());
      fabric.loaded.push_back({bundle, std::move(kernels)});
    }
    return {};
  }

  Status exchangeCards() {
    const DeviceInfo &info = device.info();
    Result<IpcHandle> handle = device.exportMemory(holdings.arena.address);
    uint64_t poolBytes = (uint64_t{settings.network.poolMebibytes} << 20) /
                         (info.emulated ? kEmulatedPoolDivisor : 1);
    exchange.postValue(
        Card{.device = info.id,
             .machine = job.nodes() > 1 ? nameMachine() : MachineName{},
             .process = perProcess<ProcessName>().value,
             .arena = holdings.arena.address,
             .arenaBytes = arenaBytes,
             .poolBytes = poolBytes,
             .handle = handle.value_or(IpcHandle{}),
             .residentBlocks = fabric.resident,
             .exported = handle.has_value(),
             .lends = info.lends,
             .emulated = info.emulated});
    return exchange.await(kActivity).map([&] {
      for (uint32_t rank = 0; rank < job.ranks(); ++rank)
        cards.push_back(exchange.read<Card>(rank));
      deriveFacts();
      notePeers();
    });
  }

  void deriveFacts() {
    Facts &facts = fabric.shared;
    facts.ranks = job.ranks();
    facts.blocks = UINT32_MAX;
    facts.linkBytes = UINT64_MAX;
    facts.lends = true;
    std::map<std::pair<MachineName, DeviceId>, uint32_t> ranksOnGpu;
    for (const Card &card : cards)
      ++ranksOnGpu[card.gpu()];
    for (const Card &card : cards) {
      uint32_t sharers = ranksOnGpu[card.gpu()];
      facts.blocks = std::min(facts.blocks, card.residentBlocks / sharers);
      facts.linkBytes = std::min(facts.linkBytes, card.arenaBytes);
      facts.sharesDevices |= sharers > 1;
      facts.lends &= card.lends;
      facts.emulated |= card.emulated;
    }
    if (facts.network)
      facts.network->poolBytes =
          std::ranges::min(cards, {}, &Card::poolBytes).poolBytes;
  }

  void notePeers() {
    const Card &own = cards[job.rank()];
    fabric.peers.resize(job.ranks());
    for (const std::vector<uint32_t> &node : fabric.members)
      for (uint32_t position = 0; uint32_t rank : node)
        fabric.peers[rank].position = position++;
    for (const Card &card : cards) {
      bool isHousemate = &card != &own && card.machine == own.machine &&
                         card.process == own.process;
      holdings.sharesProcess |= isHousemate;
      holdings.sharesDevice |= isHousemate && card.device == own.device;
    }
    for (uint32_t rank : neighbours) {
      const Card &card = cards[rank];
      Ledger &ledger = holdings.ledgers[rank];
      Peer &peer = fabric.peers[rank];
      peer.device = card.device;
      peer.inThisProcess = card.process == own.process;
      peer.deviceArena = {0, card.arenaBytes, &ledger.deviceBytes, rank};
      peer.hostArena = {0, card.arenaBytes / kHostArenaDivisor,
                        &ledger.hostBytes, rank};
      if (peer.inThisProcess)
        holdings.housemates.push_back(rank);
    }
    noteLive(holdings);
  }

  Result<Address> mapArena(uint32_t rank) {
    const Card &card = cards[rank];
    if (!fabric.peers[rank].inThisProcess) {
      if (card.exported)
        return keep(device.importMemory(card.handle));
      return makeError(cccDeviceError, "its driver gave no IPC handle");
    }
    if (card.device == device.info().id)
      return card.arena;
    return device.enablePeerAccess(card.device).map([&] { return card.arena; });
  }

  const topo::ClusterMap &map() const {
    return fabric.geography().map(/*onDevice=*/true);
  }

  Reach reach(uint32_t rank) {
    if (!needsPeerAccess(map(), job.rank(), rank))
      return Reach::NotAtAll;
    PeerPath path = device.pathTo(cards[rank].device);
    if (rank != job.rank() && !(settings.peerAccess && path.accessible))
      return Reach::NotAtAll;
    Result<Address> address = mapArena(rank);
    if (!address) {
      log(LogLevel::Warn, "rank ", job.rank(), " reaches rank ", rank,
          " through host memory: ", address.error().message);
      return Reach::NotAtAll;
    }
    fabric.peers[rank].deviceArena.address = *address;
    // AMD's kernels have no code for `ll128`.
    bool isAmd =
        device.info().target.starts_with("gfx") || device.info().warpSize != 32;
    return path.keepsLinesWhole && !isAmd ? Reach::MappedWithWholeLines
                                          : Reach::Mapped;
  }

  Status exchangeReach() {
    std::vector<Reach> own(neighbours.size());
    std::ranges::transform(neighbours, own.begin(),
                           [&](uint32_t rank) { return reach(rank); });
    exchange.post(std::as_bytes(std::span(own)));
    if (Status status = exchange.await(kActivity); !status)
      return status;
    std::vector<std::vector<Reach>> table(job.ranks());
    for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
      table[rank].resize(fabric.neighboursOf(rank).size());
      exchange.copyOut(rank, 0, std::as_writable_bytes(std::span(table[rank])));
    }
    placeLinks({map(), std::move(table)});
    return {};
  }

  void placeLinks(const Reaches &reaches) {
    for (uint32_t rank : neighbours) {
      uint32_t holder = reaches.holderOf(job.rank(), rank);
      fabric.peers[rank].holders = {holder, reaches.holderOf(rank, job.rank())};
      if (holder != rank)
        log(LogLevel::Debug, "rank ", job.rank(), " sends to rank ", rank,
            holder == kNone ? " through host memory"
                            : concat(" through the GPU of rank ", holder));
    }
    reaches.restrict(fabric.shared);
    if (std::optional<topo::Distance> limit = reaches.findLimit())
      fabric.geography().limitPeerAccess(*limit);
  }

  Status pinHostArenas() {
    if (std::ranges::none_of(neighbours, [&](uint32_t rank) {
          return fabric.peers[rank].meetsOnHost();
        }))
      return {};
    for (uint32_t rank : neighbours) {
      Peer &peer = fabric.peers[rank];
      Arena &arena = peer.hostArena;
      if (!peer.meetsOnHost() && arena.owner != job.rank())
        continue;
      Result<Address> address =
          job.attach({kDeviceRegion, kHostArena, arena.owner}, arena.bytes)
              .and_then([&](auto pages) { return keep(device.pin(pages)); });
      if (!address)
        return makeError(address.error().code,
                         "cannot pin host memory for links (see "
                         "CCC_DEVICE_MEMORY): ",
                         address.error().message);
      arena.address = *address;
    }
    return {};
  }

  Fabric &fabric;
  const Settings &settings;
  Job &job;
  Device &device;
  Holdings &holdings;
  Exchange &exchange;
  const std::vector<uint32_t> &neighbours;
  uint64_t arenaBytes = 0;
  std::vector<Card> cards;
};

Result<std::unique_ptr<Fabric>>
Fabric::create(Job &job, std::shared_ptr<Device> device, Geography &geography,
               const Settings &settings,
               std::span<const LoadedBundle *const> bundles, uint32_t rails) {
  freeRetired(*device);
  std::vector<std::vector<uint32_t>> members = listMembers(job);
  auto [smallest, largest] = std::ranges::minmax(members, {}, sizeOf<uint32_t>);
  auto exchange = Exchange::open(
      job, kDeviceRounds,
      std::max(Exchange::kStatusBytes, largest.size() * sizeof(Address)),
      settings.timeout);
  if (!exchange)
    return tl::unexpected(exchange.error());
  auto ledgers =
      job.attach({kDeviceRegion, kLedgers, 0}, job.ranks() * sizeof(Ledger));
  if (!ledgers)
    return tl::unexpected(job.fail(ledgers.error()));

  auto holdings = std::make_unique<Holdings>();
  holdings->segment = job.segment();
  holdings->ledgers = {reinterpret_cast<Ledger *>(ledgers->data()),
                       job.ranks()};
  holdings->rank = job.rank();
  holdings->neighbours = members[job.nodeOf()[job.rank()]];
  holdings->device = std::move(device);
  std::unique_ptr<Fabric> fabric(
      new Fabric(job, geography, *exchange, std::move(holdings)));
  fabric->members = std::move(members);
  if (job.nodes() > 1)
    fabric->shared.network = {sizeOf(largest), job.ranks() - sizeOf(smallest),
                              rails};
  return Builder(*fabric, settings).run(bundles).map([&] {
    return std::move(fabric);
  });
}

Fabric::Fabric(Job &job, Geography &geography, Exchange exchange,
               std::unique_ptr<Holdings> holdings)
    : membership(job), places(geography), rounds(exchange),
      held(std::move(holdings)), process(getpid()) {}

Fabric::~Fabric() {
  if (belongsToThisProcess())
    retire(std::move(held));
  else
    perProcess<std::vector<std::unique_ptr<Holdings>>>().push_back(
        std::move(held));
}

bool Fabric::belongsToThisProcess() const { return process == getpid(); }

const std::vector<uint32_t> &Fabric::neighboursOf(uint32_t rank) const {
  return members[membership.nodeOf()[rank]];
}

const Result<BundleKernels> &
Fabric::kernelsOf(const LoadedBundle &bundle) const {
  return std::ranges::find(loaded, &bundle, &LoadedKernels::bundle)->kernels;
}

const Result<BundleKernels> &Fabric::copyKernels() const {
  for (const LoadedKernels &each : loaded)
    if (each.kernels)
      return each.kernels;
  return loaded.back().kernels;
}

Result<uint64_t> Fabric::carve(const Arena &arena, uint64_t bytes) const {
  bytes = (bytes + kernel::kLineBytes - 1) / kernel::kLineBytes *
          kernel::kLineBytes;
  // Relaxed: it only hands out numbers.
  uint64_t offset = arena.taken->fetch_add(bytes, std::memory_order_relaxed);
  if (bytes <= arena.bytes && offset <= arena.bytes - bytes)
    return offset;
  return makeError(cccSystemError, job().describe(arena.owner), " needs ",
                   counted(bytes, "byte"), " more, and has used ",
                   std::min(offset, arena.bytes), " of the ", arena.bytes,
                   " that it set aside for GPU calls; raise CCC_DEVICE_MEMORY");
}

Result<Address> Fabric::take(uint64_t bytes) const {
  const Arena &arena = peers[job().rank()].deviceArena;
  return carve(arena, bytes).map([&](uint64_t offset) {
    return arena.address + offset;
  });
}

} // namespace ccc
