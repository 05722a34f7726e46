#include "tools/ccc/bench/Launched.h"

#include "tools/ccc/bench/GpuJob.h"
#include "tools/ccc/bench/Rank.h"

namespace ccc::bench {

/// GPU `localRank` modulo their number, unless `name` gives an ordinal.
static Result<std::shared_ptr<Device>> openOwnGpu(const std::string &name,
                                                  uint32_t localRank) {
  // Opening the other ranks' GPUs as well would take memory on each.
  if (name.find(':') == std::string::npos)
    if (auto own = Device::open(concat(name, ':', localRank)))
      return own;
  return openGpus(name, localRank).map([localRank](const auto &gpus) {
    return gpus[localRank % gpus.size()];
  });
}

tl::expected<std::vector<Outcome>, Failure>
runAsRank(Options options, Comm &control, uint32_t localRank) {
  const Arguments &given = options.given;
  std::optional<GpuSide> side;
  if (!options.isOnHost()) {
    auto gpu = openOwnGpu(given.device, localRank);
    if (!gpu)
      return tl::unexpected(
          Failure{kExitUsage, concat("--device ", given.device, ": ",
                                     gpu.error().message)});
    options.gpus = {(*gpu)->info().name};
    auto made = GpuSide::make(*gpu, options.arenaBytes(), given.graph);
    if (!made)
      return tl::unexpected(Failure{kExitFailure, made.error().message});
    side = std::move(*made);
  }
  Rank rank(options, control, makeCccSubject(), std::move(side));
  if (rank.run())
    return std::move(rank.outcomes);
  if (!rank.failure.shared)
    rank.leave();
  return tl::unexpected(rank.failure);
}

tl::expected<Comm, Failure> joinLaunched(Arguments &given,
                                         cccNodeInfo_t &node) {
  auto control = joinControl();
  if (!control)
    return control;
  int ranks = 0;
  if (cccCommCount(control->get(), &ranks) != cccSuccess ||
      cccCommGetNodeInfo(control->get(), &node) != cccSuccess)
    return tl::unexpected(
        Failure{kExitFailure, cccGetLastError(control->get())});
  if (given.ranks != 0 && std::cmp_not_equal(given.ranks, ranks))
    return tl::unexpected(Failure{kExitUsage, concat("--ranks is ", given.ranks,
                                                     ", but the job has ",
                                                     counted(ranks, "rank"))});
  given.ranks = ranks;
  given.localRanks = node.localRanks;
  return control;
}

std::optional<Failure> runLaunched(Arguments given) {
  cccNodeInfo_t node{sizeof node};
  auto control = joinLaunched(given, node);
  if (!control)
    return control.error();
  auto options = checkArguments(given);
  if (!options)
    return Failure{kExitUsage, options.error()};
  auto outcomes = runAsRank(std::move(*options), *control, node.localRank);
  return outcomes ? std::nullopt : std::optional(outcomes.error());
}

} // namespace ccc::bench
