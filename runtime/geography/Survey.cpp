#include "runtime/geography/Survey.h"

#include "runtime/base/Log.h"
#include "runtime/bootstrap/Exchange.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/Roster.h"
#include "runtime/geography/Machine.h"
#include "runtime/geography/MachineCodec.h"
#include "runtime/socket/Digest.h"
#include "runtime/socket/Interfaces.h"
#include "runtime/topology/Attributes.h"
#include "runtime/topology/Shipped.h"
#include "runtime/topology/Speeds.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

namespace ccc {
namespace {

using topo::Topology;

constexpr std::string_view kSurveying = "creating a communicator";

/// What a rank tells all others.
struct SurveyCard {
  /// Hashes of its topology: as it is, and of the layout alone.
  uint64_t view = 0, layout = 0;
  uint64_t host = 0;
  uint32_t network = 0;
  uint32_t viewBytes = 0;
  uint64_t poolBytes = 0;
  uint32_t cpu = 0, gpu = kNone;
  uint32_t hasStrayGpu = 0, hasStrayNic = 0;
};

struct SurveyPost {
  SurveyCard card;
  /// Last, since the zeros that end a message do not cross the network.
  CoreSet cores;
};

uint64_t hashOfText(std::string_view text) {
  uint64_t hash = 0;
  std::memcpy(&hash, keyedDigest("survey", text).data(), sizeof hash);
  return hash;
}

/// What the file says of a NIC of the same name beats what the transport does.
void applyFile(const topo::Element &element, topo::Part &nic) {
  for (const topo::Element &child : element.children)
    applyFile(child, nic);
  if (element.tag != "net" || !topo::namesNic(element.get("name"), nic.name))
    return;
  if (int64_t speed = topo::toInteger(element.get("speed")).value_or(0);
      speed > 0)
    nic.bytesPerSecond = topo::portSpeed(speed);
  nic.gpuDirect &= topo::toInteger(element.get("gdr")) != 0;
}

Result<std::vector<topo::Part>> rateNics(std::vector<topo::Part> nics,
                                         const std::string &path) {
  Result<topo::Element> file = path.empty() || nics.empty()
                                   ? topo::Element()
                                   : topo::readDescription(path);
  return file.map([&](const topo::Element &system) {
    for (topo::Part &nic : nics) {
      if (nic.bytesPerSecond <= 0)
        nic.bytesPerSecond = topo::portSpeed(0);
      applyFile(system, nic);
    }
    return std::move(nics);
  });
}

class Surveyor {
public:
  Surveyor(Job &job, const Settings &settings, const Equipment &equipment,
           Exchange exchange)
      : job(job), settings(settings), equipment(equipment), exchange(exchange),
        own{.poolBytes = uint64_t{settings.network.poolMebibytes} << 20} {
    for (uint32_t rank = 0; rank < job.ranks(); ++rank)
      if (job.nodeOf()[rank] == firsts.size())
        firsts.push_back(rank);
    if (job.nodes() > 1) {
      own.host = hashOfText(identifyMachine());
      own.network = networkNamespace();
    }
  }

  Result<Findings> run() {
    return describeNode()
        .and_then([&] { return exchangeCards(); })
        .and_then([&] { return viewsDiffer() ? mergeViews() : Status(); })
        .and_then([&] { return gatherMachines(); })
        .map([&] { return conclude(); });
  }

private:
  Status describeNode() {
    const std::string &path = settings.topologyFile;
    return topo::describeThisNode(equipment.scope, path)
        .and_then([&](const Topology &described) {
          return rateNics(equipment.nics, path).map([&](const auto &nics) {
            equip(described, nics);
          });
        })
        .map_error([&](const Error &error) {
          return job.fail(withPlaceInFile(
              {error.code,
               concat(job.describe(job.rank()),
                      " cannot use CCC_TOPO_FILE: ", error.message)},
              "CCC_TOPO_FILE", path));
        });
  }

  void equip(const Topology &described, std::span<const topo::Part> nics) {
    machine = topo::withNics(described, nics);
    own.hasStrayNic = std::ranges::any_of(nics, [&](const topo::Part &nic) {
      return topo::findDevice(described, nic) == kNone;
    });
    if (!equipment.gpu || topo::findDevice(machine, *equipment.gpu) != kNone)
      return;
    log(LogLevel::Debug, "rank ", job.rank(), "'s GPU at ",
        equipment.gpu->busId, " is not in its node's topology");
    own.hasStrayGpu = true;
    topo::addGpu(machine, *equipment.gpu,
                 topo::findCpu(machine, equipment.cores));
  }

  Status exchangeCards() {
    encoded = topo::encodeMachine(machine);
    own.view = hashOfText(encoded);
    own.layout = hashOfText(topo::encodeLayout(machine));
    own.viewBytes = static_cast<uint32_t>(encoded.size());
    own.cpu = topo::findCpu(machine, equipment.cores);
    if (equipment.gpu)
      own.gpu = topo::findDevice(machine, *equipment.gpu);
    exchange.postValue(SurveyPost{own, equipment.cores});
    return exchange.await(kSurveying).map([&] {
      cards.resize(job.ranks());
      for (uint32_t rank = 0; rank < job.ranks(); ++rank)
        cards[rank] = exchange.read<SurveyCard>(rank);
    });
  }

  bool viewsDiffer() const {
    for (uint32_t rank = 0; rank < job.ranks(); ++rank)
      if (cards[rank].view != cards[firsts[job.nodeOf()[rank]]].view)
        return true;
    return false;
  }

  Result<Topology> decode(std::span<const std::byte> bytes, uint32_t author) {
    if (std::optional<Topology> decoded = topo::decodeMachine(
            {reinterpret_cast<const char *>(bytes.data()), bytes.size()}))
      return std::move(*decoded);
    return tl::unexpected(
        job.fail({cccInternalError,
                  concat(job.describe(author), " sent a malformed topology")}));
  }

  Status mergeViews() {
    // The first rank of this node with each view writes it down.
    std::map<uint32_t, std::span<std::byte>> views;
    std::set<uint64_t> seen;
    for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
      if (!job.isLocal(rank) || !seen.insert(cards[rank].view).second)
        continue;
      auto region = job.attach({kViewRegion, rank, 0}, cards[rank].viewBytes);
      if (!region)
        return tl::unexpected(job.fail(region.error()));
      views[rank] = region->first(cards[rank].viewBytes);
      if (rank == job.rank())
        std::memcpy(region->data(), encoded.data(), encoded.size());
    }
    // A reader must not find a view before its author has written it.
    exchange.post({});
    if (Status status = exchange.await(kSurveying); !status)
      return status;
    for (const auto &[rank, bytes] : views) {
      Result<Topology> view = decode(bytes, rank);
      if (!view)
        return tl::unexpected(view.error());
      if (rank == views.begin()->first)
        machine = std::move(*view);
      else
        topo::mergeView(machine, *view);
    }
    return exchangeCards();
  }

  /// Gives each node its machine, and returns the first rank of each machine.
  std::vector<uint32_t> sortNodes() {
    std::map<uint64_t, uint32_t> machines, hosts;
    std::vector<uint32_t> authors;
    for (uint32_t rank : firsts) {
      auto [kind, isNew] =
          machines.try_emplace(cards[rank].layout, machines.size());
      if (isNew)
        authors.push_back(rank);
      auto host = hosts.try_emplace(cards[rank].host, hosts.size()).first;
      cluster.nodes.push_back({kind->second, host->second});
    }
    cluster.threadsOf.resize(hosts.size());
    return authors;
  }

  Status gatherMachines() {
    std::vector<uint32_t> authors = sortNodes();
    cluster.machines.assign(authors.size(), machine);
    if (authors.size() == 1)
      return {};
    auto posts = Exchange::open(
        job, kMachines,
        std::ranges::max(cards, {}, &SurveyCard::viewBytes).viewBytes,
        settings.timeout);
    if (!posts)
      return tl::unexpected(posts.error());
    posts->post(std::ranges::count(authors, job.rank())
                    ? std::as_bytes(std::span(encoded))
                    : std::span<const std::byte>());
    if (Status status = posts->await(kSurveying); !status)
      return status;
    for (size_t index = 0; index < authors.size(); ++index) {
      if (cards[authors[index]].layout == own.layout)
        continue;
      std::vector<std::byte> bytes(cards[authors[index]].viewBytes);
      posts->copyOut(authors[index], 0, bytes);
      Result<Topology> posted = decode(bytes, authors[index]);
      if (!posted)
        return tl::unexpected(posted.error());
      cluster.machines[index] = std::move(*posted);
    }
    return {};
  }

  bool talksOverLoopback() const {
    return equipment.transport == TransportKind::Tcp &&
           std::ranges::all_of(cards, [&](const SurveyCard &card) {
             return card.host == own.host && card.network == own.network;
           });
  }

  Findings conclude() {
    std::vector<CoreSet> cores(cluster.threadsOf.size());
    for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
      uint32_t node = job.nodeOf()[rank];
      cluster.seats.push_back({node, cards[rank].cpu, cards[rank].gpu});
      cores[cluster.nodes[node].host] |= exchange.read<SurveyPost>(rank).cores;
    }
    std::ranges::transform(cores, cluster.threadsOf.begin(),
                           [](const CoreSet &each) { return each.count(); });
    if (talksOverLoopback())
      topo::dropNics(cluster);
    return {std::move(cluster),
            std::ranges::any_of(cards, &SurveyCard::hasStrayGpu),
            std::ranges::any_of(cards, &SurveyCard::hasStrayNic),
            std::ranges::min(cards, {}, &SurveyCard::poolBytes).poolBytes};
  }

  Job &job;
  const Settings &settings;
  const Equipment &equipment;
  Exchange exchange;
  /// The first rank of each node.
  std::vector<uint32_t> firsts;
  Topology machine;
  std::string encoded;
  SurveyCard own;
  std::vector<SurveyCard> cards;
  topo::Cluster cluster;
};

} // namespace

Result<Findings> surveyJob(Job &job, const Settings &settings,
                           const Equipment &equipment) {
  return Exchange::open(job, kRollCall, sizeof(SurveyPost), settings.timeout)
      .and_then([&](Exchange exchange) {
        return Surveyor(job, settings, equipment, exchange).run();
      });
}

} // namespace ccc
