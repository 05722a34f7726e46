#include "tools/ccc/bench/GpuJob.h"

#include "tools/ccc/bench/Rank.h"
#include "tools/ccc/bench/SharedGpu.h"

#include <deque>
#include <mutex>
#include <thread>

namespace ccc::bench {

Result<std::vector<std::shared_ptr<Device>>> openGpus(const std::string &name,
                                                      uint32_t most) {
  letRanksShareAGpu();
  bool hasOrdinal = name.find(':') != std::string::npos;
  auto first = Device::open(hasOrdinal ? name : name + ":0");
  if (!first)
    return tl::unexpected(first.error());
  std::vector gpus = {*first};
  while (!hasOrdinal && gpus.size() < most) {
    auto next = (*first)->sibling(static_cast<int>(gpus.size()));
    if (!next)
      break;
    gpus.push_back(std::move(*next));
  }
  return gpus;
}

static tl::expected<std::vector<Comm>, Failure> makeControls(uint32_t ranks) {
  DefaultSelection unforced;
  std::vector<cccComm_t> made(ranks);
  cccUniqueId id{};
  cccResult_t result = cccGetUniqueId(&id);
  if (result == cccSuccess) {
    cccConfig_t config = CCC_CONFIG_INITIALIZER;
    config.device = "host";
    cccGroupStart();
    for (uint32_t rank = 0; rank < ranks; ++rank)
      cccCommInitRankConfig(&made[rank], ranks, id, rank, &config);
    result = cccGroupEnd();
  }
  if (result != cccSuccess)
    return tl::unexpected(
        Failure{result == cccInvalidUsage ? kExitUsage : kExitFailure,
                cccGetLastError(nullptr)});
  std::vector<Comm> controls;
  controls.reserve(ranks);
  for (cccComm_t comm : made)
    controls.emplace_back(comm, cccCommDestroy);
  return controls;
}

/// The earliest failure, which is the likeliest cause of any others.
static std::optional<Failure> runAll(std::deque<Rank> &ranks) {
  std::once_flag once;
  std::optional<Failure> first;
  std::vector<std::jthread> threads;
  threads.reserve(ranks.size());
  for (Rank &rank : ranks)
    threads.emplace_back([&] {
      if (rank.run())
        return;
      std::call_once(once, [&] { first = rank.failure; });
      rank.leave();
    });
  threads.clear();
  return first;
}

tl::expected<std::vector<Outcome>, Failure>
runOnGpus(Options options, const SubjectMaker &makeSubject) {
  const Arguments &given = options.given;
  auto gpus = openGpus(given.device, given.ranks);
  if (!gpus)
    return tl::unexpected(
        Failure{kExitUsage,
                concat("--device ", given.device, ": ", gpus.error().message)});
  for (const std::shared_ptr<Device> &gpu : *gpus)
    options.gpus.push_back(gpu->info().name);
  auto controls = makeControls(given.ranks);
  if (!controls)
    return tl::unexpected(controls.error());

  std::deque<Rank> ranks;
  for (Comm &control : *controls) {
    auto side = GpuSide::make((*gpus)[ranks.size() % gpus->size()],
                              options.arenaBytes(), given.graph);
    if (!side)
      return tl::unexpected(Failure{kExitFailure, side.error().message});
    ranks.emplace_back(options, control, makeSubject(), std::move(*side));
  }
  if (std::optional<Failure> failure = runAll(ranks))
    return tl::unexpected(*failure);
  return std::move(ranks.front().outcomes);
}

} // namespace ccc::bench
