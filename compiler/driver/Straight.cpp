#include "compiler/driver/Straight.h"

#include "compiler/driver/Rounds.h"
#include "format/Text.h"
#include "format/bundle/Symbols.h"
#include "format/kernel/Launch.h"
#include "format/planner/Planner.h"

#include <algorithm>
#include <cctype>

namespace ccc {

template <typename... Pieces>
static tl::unexpected<std::string> refuse(const Pieces &...pieces) {
  return tl::unexpected(concat(pieces...));
}

/// The most messages that a call puts on one of the plan's links.
static uint32_t busiestLink(const Plan &plan) {
  std::vector<uint32_t> messages(plan.links.size());
  uint32_t most = 0;
  for (const Row &row : plan.rows)
    for (Range operands : {row.sources, row.destinations})
      for (const Operand &operand : operands.of(plan.operands))
        if (operand.isLink())
          most = std::max(most, ++messages[operand.link]);
  return most;
}

/// The error is a clause whose subject is the rank.
static tl::expected<void, std::string> checkPlan(const Plan &plan) {
  if (!plan.guards.empty())
    return refuse("has rows that depend on the length of a block");
  if (plan.slices != 1 || plan.width == 0)
    return refuse("does not move a tile as one slice");
  for (const LinkEnd &link : plan.links)
    if (link.protocol != Protocol::LL)
      return refuse("has a link that is ", nameOf(link.protocol), ", not ll");
  if (plan.links.size() > kernel::kMostStraightLinks)
    return refuse("has ", plan.links.size(), " links, and the limit is ",
                  kernel::kMostStraightLinks);
  if (uint32_t messages = busiestLink(plan); messages > kMostStraightMessages)
    return refuse("moves ", messages,
                  " messages over one link, and the limit is ",
                  kMostStraightMessages);
  uint64_t chunks = 0;
  for (const Row &row : plan.rows)
    chunks += std::max(row.width, 1U);
  if (chunks > kMostStraightChunks)
    return refuse("has ", chunks, " chunks in its rows, and the limit is ",
                  kMostStraightChunks);
  return {};
}

static tl::expected<std::vector<StraightRank>, std::string>
planRanks(const Schedule &schedule, uint32_t count) {
  const CollectiveTraits &traits = traitsOf(schedule.program.collective);
  if (traits.uneven)
    return refuse("the blocks of ", traits.name, " differ in length");
  if (traits.output == Blocks::None)
    return refuse(traits.name, " moves no data");
  if (count < 2 || count > kMostStraightRanks)
    return refuse("it takes 2 to ", kMostStraightRanks, " ranks");
  Shape shape{.ranks = count, .tuning = kLatencyTuning};
  if (!schedule.findProof(shape))
    return refuse(applies(schedule.program, shape).value_or(true)
                      ? "that count is not among --ranks, so it is not proven"
                      : "its 'requires' does not hold");

  std::vector<StraightRank> ranks;
  for (uint32_t rank = 0; rank < count; ++rank) {
    auto plan = makePlan(schedule.program, shape, rank, /*channel=*/0);
    if (!plan)
      return refuse(plan.error().message);
    if (auto fits = checkPlan(*plan); !fits)
      return refuse("rank ", rank, ' ', fits.error());
    ranks.push_back({std::move(*plan)});
  }
  if (!findRounds(ranks))
    return refuse("its rows wait for each other");
  return ranks;
}

/// Such as ccc_ring_8ranks_1, since profilers show it. Where the name has to
/// change to be valid in PTX, the schedule's index keeps the symbol unique.
static std::string symbolFor(const std::string &name, size_t index,
                             uint32_t ranks) {
  constexpr size_t kLongestName = 64;
  std::string valid = name.substr(0, kLongestName);
  std::ranges::replace_if(
      valid, [](unsigned char c) { return !std::isalnum(c); }, '_');
  return concat("ccc", valid == name ? "" : concat(index), '_', valid, '_',
                ranks, "ranks", bundle::kStraightSuffix);
}

tl::expected<void, std::string>
addStraightKernel(std::vector<Schedule> &schedules, size_t index,
                  uint32_t ranks) {
  Schedule &schedule = schedules[index];
  std::vector<StraightKernel> &kernels = schedule.straightKernels;
  auto place =
      std::ranges::lower_bound(kernels, ranks, {}, &StraightKernel::ranks);
  if (place != kernels.end() && place->ranks == ranks)
    return {};
  auto planned = planRanks(schedule, ranks);
  if (!planned)
    return refuse('@', schedule.program.name,
                  " has no straight-line kernel for ", counted(ranks, "rank"),
                  ": ", planned.error());
  uint32_t slots = 1;
  for (const StraightRank &rank : *planned)
    slots = std::max(slots, busiestLink(rank.plan));
  kernels.insert(
      place, {ranks, slots, symbolFor(schedule.program.name, index, ranks)});
  return {};
}

tl::expected<KernelRequest, std::string>
requestKernels(const std::vector<Schedule> &schedules) {
  KernelRequest request{.reduces = false};
  for (const Schedule &schedule : schedules) {
    bool reduces = traitsOf(schedule.program.collective).reduces;
    request.reduces |= reduces;
    for (const StraightKernel &kernel : schedule.straightKernels) {
      auto ranks = planRanks(schedule, kernel.ranks);
      if (!ranks)
        return refuse(kernel.symbol, ": ", ranks.error());
      request.straight.push_back({kernel.symbol, reduces, std::move(*ranks)});
    }
  }
  return request;
}

} // namespace ccc
