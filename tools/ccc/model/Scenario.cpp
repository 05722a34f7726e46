#include "tools/ccc/model/Scenario.h"

#include "format/Limits.h"
#include "runtime/base/SettingValues.h"
#include "runtime/geography/Machine.h"
#include "runtime/topology/Detect.h"
#include "runtime/topology/Shipped.h"
#include "tools/ccc/bench/Report.h"

#include <algorithm>

namespace ccc {
namespace {

using topo::PartKind;

constexpr uint64_t kLargestSize = uint64_t{1} << 40;
constexpr uint64_t kElementBytes = 4;

Error toUsageError(const std::string &message) {
  return {cccInvalidUsage, message};
}

void forceFrom(const bench::Arguments &job, Settings &settings) {
  settings.bundles.insert(settings.bundles.begin(), job.bundles.begin(),
                          job.bundles.end());
  if (!job.schedule.empty())
    settings.schedule = job.schedule;
  if (auto protocol = setting::parseProtocolName(job.protocol))
    settings.protocol = *protocol;
  if (job.slices > 0)
    settings.slices = job.slices;
  if (job.channels > 0)
    settings.channels = job.channels;
}

topo::Topology withSpeed(const topo::Topology &machine, bool keepsNics,
                         double gigabits, TransportKind transport) {
  // TCP's headers take this much of each 1,514 bytes; the others' take little.
  double payload = transport == TransportKind::Tcp ? 1448.0 / 1514 : 1;
  std::vector<topo::Part> nics;
  for (uint32_t nic : machine.all(PartKind::Nic))
    if (keepsNics)
      nics.push_back(machine.parts[nic]);
  if (nics.empty())
    nics.push_back({.kind = PartKind::Nic, .name = "net"});
  for (topo::Part &nic : nics)
    nic.bytesPerSecond = gigabits * 1e9 / 8 * payload;
  return topo::withNics(machine, nics);
}

} // namespace

Result<std::unique_ptr<Scenario>> Scenario::make(const ModelArguments &given) {
  auto made = std::make_unique<Scenario>();
  return readSettings()
      .and_then([&](Settings read) {
        setLogLevel(read.log);
        forceFrom(given.job, read);
        made->settings = std::move(read);
        return bench::checkCollective(given.job.collective)
            .map_error(toUsageError);
      })
      .and_then([&](std::optional<Collective> collective)
                    -> Result<std::vector<uint64_t>> {
        if (!collective)
          return makeError(cccInvalidUsage, "sendrecv runs no schedule");
        made->options = {given.job, collective};
        return bench::checkSizes(given.job).map_error(toUsageError);
      })
      .and_then([&](std::vector<uint64_t> sizes) -> Status {
        if (sizes.back() > kLargestSize)
          return makeError(cccInvalidUsage, "sizes may be at most 1T");
        made->sizes = std::move(sizes);
        return made->describeJob(given);
      })
      .and_then([&] { return made->prepareSelector(); })
      .map([&] { return std::move(made); });
}

Status Scenario::describeJob(const ModelArguments &given) {
  bench::Arguments &job = options.given;
  bool isNamed = !given.topology.empty();
  Result<topo::Topology> machine =
      isNamed
          ? topo::loadTopology(given.topology)
          : topo::describeThisNode(topo::Scope::Devices, settings.topologyFile);
  if (!machine)
    return tl::unexpected(machine.error());
  uint32_t gpus = sizeOf(machine->all(PartKind::Gpu));
  bool onDevice =
      job.device.empty() ? isNamed && gpus > 0 : job.device != "host";
  std::string name = isNamed ? given.topology : "this machine";
  if (onDevice && gpus == 0)
    return makeError(cccInvalidUsage, name,
                     " has no GPU; name a node that has, as in --topology "
                     "dgx-h100");
  auto threads = static_cast<uint32_t>(allowedCores().count());
  uint32_t seats = onDevice ? gpus : isNamed ? 2 : std::max(threads, 2U);
  local = !isNamed && !onDevice && !job.launched;
  if (job.nodes == 0 && job.namesNetwork() && local)
    job.nodes = job.ranks == 0 ? seats : job.ranks;
  if (job.nodes == 0)
    job.nodes =
        isNamed && onDevice ? std::max((job.ranks + gpus - 1) / gpus, 1U) : 1;
  if (job.ranks == 0)
    job.ranks = local ? std::max(seats, job.nodes) : seats * job.nodes;
  if (job.ranks > limits::kRanks || job.nodes > job.ranks ||
      job.root >= job.ranks)
    return makeError(cccInvalidUsage, "cannot have ",
                     counted(job.ranks, "rank"), " on ",
                     counted(job.nodes, "node"), " with root ", job.root,
                     "; the most ranks are ", limits::kRanks);

  if (job.nodes > 1) {
    auto named = setting::parseWord(job.transport, kTransportNames);
    transport = named     ? static_cast<TransportKind>(*named)
                : isNamed ? TransportKind::Verbs
                          : TransportKind::Tcp;
    if (given.netGigabits > 0)
      *machine = withSpeed(*machine, isNamed, given.netGigabits, *transport);
    else if (local)
      *machine = topo::withNics(*machine, {});
    else if (isNamed && machine->all(PartKind::Nic).empty())
      return makeError(cccInvalidUsage, "the topology is disconnected: ", name,
                       " has no NIC, so nothing joins its ", job.nodes,
                       " nodes; give it one with --net-gbps");
  }
  cluster = topo::Cluster::of(*machine, job.ranks, job.nodes);
  if (local) {
    for (topo::Node &node : cluster.nodes)
      node.host = 0;
    cluster.threadsOf = {threads};
  }
  routes.emplace(cluster, onDevice, settings.routing);
  text = concat(counted(job.ranks, onDevice ? "GPU" : "rank"), " on ",
                counted(job.nodes, "node"), local ? " of " : " like ", name);
  if (transport)
    text += concat(", over ", kTransportNames[static_cast<size_t>(*transport)]);
  return {};
}

Status Scenario::prepareSelector() {
  return Catalog::load(settings, map().ranks()).map([&](Catalog loaded) {
    catalog = std::move(loaded);
    if (map().nodes() > 1)
      catalog->placeOn(cluster.nodeOf());
    std::unique_ptr<model::Target> target =
        map().onDevice()
            ? model::Target::gpu(map(), transport,
                                 model::assumeFacts(map(), settings))
            : model::Target::host(map(), transport,
                                  uint64_t{settings.network.poolMebibytes}
                                      << 20);
    ownCosts = &target->costs;
    ownSelector.emplace(*catalog, std::move(target), settings);
  });
}

std::vector<model::Question> Scenario::questions() const {
  uint64_t blocks = traitsOf(collective()).mostBlocks(map().ranks());
  uint32_t root = options.rooted() ? options.given.root : 0;
  std::vector<model::Question> all;
  for (uint64_t size : sizes) {
    uint64_t elements =
        blocks == 0 || size == 0
            ? 0
            : std::max<uint64_t>(size / blocks / kElementBytes, 1);
    if (all.empty() || all.back().blockBytes != elements * kElementBytes)
      all.push_back({collective(), root, elements * kElementBytes,
                     options.given.registers});
  }
  return all;
}

Result<model::Choice> Scenario::adopt(const Schedule &schedule,
                                      const model::Question &question) {
  adopted = Candidate(*catalog->allBundles().back(), schedule, map().ranks());
  if (map().nodes() > 1)
    adopted->placeOn(cluster.nodeOf());
  if (!adopted->applies(question.root).value_or(false))
    return makeError(cccInvalidUsage, schedule.program.name,
                     " does not apply to ", text);
  return model::Appraiser(selector().target())
      .appraise(*adopted, model::Selector::nominalBytes(question),
                Knobs::of(settings))
      .choice;
}

uint64_t Scenario::bytesOf(const model::Question &question) const {
  return question.blockBytes * traitsOf(collective()).mostBlocks(map().ranks());
}

double Scenario::busBandwidth(const model::Question &question,
                              double seconds) const {
  return double(bytesOf(question)) * bench::busFactor(options) / seconds * 1e-9;
}

} // namespace ccc
