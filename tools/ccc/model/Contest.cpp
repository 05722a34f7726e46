#include "tools/ccc/model/Contest.h"

#include "format/Limits.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ccc {
namespace {

/// How many leaders each round after the first takes up.
constexpr std::array<size_t, 7> kLeadersInRound = {4, 2, 5, 4, 3, 2, 2};
/// The round, among those, that varies the tuning.
constexpr size_t kVaryingRound = 1;
/// A winner has been timed so often, and takes less than this share of the
/// favourite's time.
constexpr size_t kFewestTimings = 3;
constexpr double kClearGain = 0.96;
/// The first rule starts at 0 if no size up to this is missing.
constexpr uint64_t kTinyBytes = 1024;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

uint64_t halfway(uint64_t below, uint64_t above) {
  return std::clamp(
      static_cast<uint64_t>(std::sqrt(double(below) * double(above))), below,
      above - 1);
}

} // namespace

void Contest::record(const Contestant &entrant, SizeSet which,
                     std::span<const bench::Outcome> outcomes) {
  for (const bench::Outcome &outcome : outcomes) {
    const bench::Measurement &measured = outcome.outOfPlace;
    // What the model picked for it is now part of what it is.
    Contestant whole = entrant;
    whole.knobs =
        entrant.knobs.over({parseProtocol(measured.protocol),
                            static_cast<uint32_t>(measured.slices),
                            static_cast<uint32_t>(measured.channels)});
    size_t size = std::countr_zero(which);
    times[size][whole].push_back(measured.seconds);
    if (!incumbents[size] && entrant.schedule == favourites[size])
      incumbents[size] = whole;
    which &= which - 1;
  }
}

std::vector<Contestant> Contest::leaders(size_t size, size_t most) const {
  std::multimap<double, Contestant> byTime;
  for (const auto &[contestant, seconds] : times[size])
    byTime.emplace(median(seconds), contestant);
  std::vector<Contestant> best;
  for (const auto &[seconds, contestant] : byTime)
    if (best.size() < most)
      best.push_back(contestant);
  return best;
}

std::vector<Contestant> Contest::variationsOf(const Contestant &contestant,
                                              uint64_t bytes) const {
  // Longer messages never gain from a flag in every line.
  const uint64_t longestFlagged = *scope.onDevice ? 64 << 20 : 64 << 10;
  constexpr uint64_t kShortestSliced = 8 << 10;
  const Knobs &own = contestant.knobs;
  std::vector<Contestant> all;
  auto vary = [&](const Knobs &changed) {
    all.push_back({contestant.schedule, changed.over(own)});
  };
  vary({.protocol = Protocol::Simple});
  if (bytes <= longestFlagged) {
    vary({.protocol = Protocol::LL, .slices = 1});
    if (*scope.onDevice)
      vary({.protocol = Protocol::LL128, .slices = 1});
  }
  if (bytes >= kShortestSliced) {
    for (uint32_t slices : {1, 2, 4})
      vary({.slices = slices});
    for (uint32_t kibibytes : {8U, 64U, kMostSliceKibibytes})
      vary({.sliceKibibytes = kibibytes});
  }
  if (*scope.onDevice || *own.channels > 1)
    for (uint32_t channels : {*own.channels / 2, *own.channels * 2})
      vary({.channels = std::clamp(channels, 1U, limits::kChannels)});
  return all;
}

Contest::Heat Contest::nextHeat(size_t round) const {
  Heat heat;
  for (size_t size = 0; size < sizes.size(); ++size)
    for (const Contestant &leader : leaders(size, kLeadersInRound[round])) {
      if (round != kVaryingRound) {
        heat[leader] |= SizeSet{1} << size;
        continue;
      }
      for (const Contestant &other : variationsOf(leader, sizes[size]))
        if (!times[size].contains(other))
          heat[other] |= SizeSet{1} << size;
    }
  for (size_t size = 0; size < sizes.size(); ++size)
    if (incumbents[size])
      heat[*incumbents[size]] |= SizeSet{1} << size;
  return heat;
}

std::optional<Contestant> Contest::winnerAt(size_t size) const {
  const std::optional<Contestant> &incumbent = incumbents[size];
  for (const Contestant &leader : leaders(size, SIZE_MAX))
    if (const std::vector<double> &own = times[size].at(leader);
        own.size() >= kFewestTimings &&
        (!incumbent ||
         median(own) < kClearGain * median(times[size].at(*incumbent))))
      return leader;
  return incumbent;
}

std::optional<bench::Failure> Contest::hold(Heat entrants, const Run &run,
                                            const Progress &progress) {
  for (size_t round = 0; round <= kLeadersInRound.size(); ++round) {
    if (round > 0)
      entrants = nextHeat(round - 1);
    for (double done = 0; const auto &[entrant, which] : entrants) {
      Trials::Outcomes outcomes = run(entrant, which);
      if (!outcomes)
        return outcomes.error();
      record(entrant, which, *outcomes);
      progress((double(round) + ++done / double(entrants.size())) /
               (kLeadersInRound.size() + 1));
    }
  }
  return std::nullopt;
}

std::vector<Rule> Contest::rules() const {
  std::vector<Rule> all;
  for (size_t size = 0; size < sizes.size(); ++size) {
    std::optional<Contestant> winner = winnerAt(size);
    if (!winner)
      continue;
    uint64_t bytes = sizes[size];
    Rule rule{.isMeasured = true,
              .scope = scope,
              .leastBytes = size > 0 ? halfway(sizes[size - 1], bytes) + 1
                            : bytes <= kTinyBytes ? 0
                                                  : bytes / 2 + 1,
              .mostBytes = size + 1 < sizes.size()
                               ? halfway(bytes, sizes[size + 1])
                               : 2 * bytes,
              .schedule = *parseScheduleRequest(winner->schedule),
              .knobs = winner->knobs};
    if (!all.empty() && all.back().mostBytes + 1 == rule.leastBytes &&
        all.back().schedule.str() == rule.schedule.str() &&
        all.back().knobs == rule.knobs)
      all.back().mostBytes = rule.mostBytes;
    else
      all.push_back(std::move(rule));
  }
  return all;
}

} // namespace ccc
