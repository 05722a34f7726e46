#include "format/prover/HappensBefore.h"

#include "format/prover/Report.h"

#include <algorithm>
#include <unordered_map>

namespace ccc::prover {

/// The most that clocks, or sets of marks, take beyond a word for each row.
constexpr size_t kClockBytes = size_t{64} << 20;

LocalOrder::LocalOrder(const Plan &plan, std::span<const uint32_t> rowsAsRun)
    : plan(plan), places(plan.rows.size()) {
  for (uint32_t lane = 0; lane < plan.lanes.size(); ++lane)
    for (uint32_t number = 0; const Step &step : plan.lanes[lane].steps)
      std::fill_n(places.begin() + step.rows.first, step.rows.count,
                  Place{lane, number++});

  if (plan.waits.empty() ||
      2 * plan.waits.size() * plan.lanes.size() * sizeof(uint32_t) >
          kClockBytes)
    return;
  clocks.resize(plan.lanes.size());
  clockAt.resize(plan.lanes.size());
  for (bool inNextTile : {false, true})
    for (uint32_t row : rowsAsRun) {
      Place place = places[row];
      if (clockAt[place.lane].size() ==
          stepsBefore(place.lane, inNextTile) + place.step)
        addClock(place, inNextTile);
    }
}

void LocalOrder::addClock(Place place, bool inNextTile) {
  std::vector<uint32_t> &own = clockAt[place.lane];
  uint32_t before = own.empty() ? 0 : own.back();
  Range waits = plan.lanes[place.lane].steps[place.step].waits;
  if (waits.count == 0) {
    own.push_back(before);
    return;
  }

  size_t clock = clocks.size();
  clocks.resize(clock + plan.lanes.size());
  auto merge = [&](size_t other) {
    for (size_t lane = 0; lane < plan.lanes.size(); ++lane)
      clocks[clock + lane] =
          std::max(clocks[clock + lane], clocks[other + lane]);
  };
  merge(before);
  for (const Wait &wait : waits.of(plan.waits)) {
    if (wait.steps == 0 || (wait.previousTile && !inNextTile))
      continue;
    uint32_t finished =
        stepsBefore(wait.lane, inNextTile && !wait.previousTile) + wait.steps;
    merge(clockAt[wait.lane][finished - 1]);
    clocks[clock + wait.lane] = std::max(clocks[clock + wait.lane], finished);
  }
  own.push_back(clock);
}

bool LocalOrder::precedes(uint32_t first, uint32_t second,
                          bool inNextTile) const {
  Place from = places[first], to = places[second];
  uint32_t step = stepsBefore(to.lane, inNextTile) + to.step;
  if (from.lane != to.lane)
    return !clockAt.empty() &&
           from.step < clocks[clockAt[to.lane][step] + from.lane];
  if (from.step != step)
    return from.step < step;
  auto after = plan.rows[second].after.of(plan.after);
  return std::ranges::find(after, first) != after.end();
}

Spread::Spread(const Subject &subject, const Order &order, size_t marks)
    : subject(subject), order(order) {
  size_t sets = 0;
  for (const Plan &plan : subject.plans) {
    firstLane.push_back(firstProgress.size());
    for (const Lane &lane : plan.lanes) {
      firstProgress.push_back(sets);
      sets += lane.steps.size() + 1;
    }
  }
  size_t bytesOfWord = (order.events.size() + 2 * sets + 1) * sizeof(uint64_t);
  words = std::max<size_t>(
      1, std::min((marks + 63) / 64, kClockBytes / bytesOfWord));
  ofEvents.resize(order.events.size() * words);
  progress.resize(sets * words);
}

uint64_t Spread::workOfTile() const {
  constexpr uint64_t kWordsToFindSets = 16;
  return (order.events.size() + order.senders.size()) *
         (words + kWordsToFindSets);
}

void Spread::clear() {
  std::ranges::fill(ofEvents, 0);
  std::ranges::fill(progress, 0);
  previousProgress.clear();
}

static void insert(uint64_t *set, size_t mark) {
  set[mark / 64] |= uint64_t{1} << mark % 64;
}

static bool contains(const uint64_t *set, size_t mark) {
  return (set[mark / 64] >> mark % 64 & 1) != 0;
}

static void unite(uint64_t *set, const uint64_t *other, size_t words) {
  for (size_t i = 0; i < words; ++i)
    set[i] |= other[i];
}

void Spread::markEvent(uint32_t event, size_t mark) {
  insert(&ofEvents[event * words], mark);
}

void Spread::markStart(uint32_t rank, size_t mark) {
  for (uint32_t lane = 0; lane < subject.plans[rank].lanes.size(); ++lane)
    insert(&progress[progressAt(rank, lane, 0)], mark);
}

void Spread::spreadTo(uint32_t index) {
  const Event &event = order.events[index];
  const Plan &plan = subject.plans[event.rank];
  uint64_t *set = &ofEvents[index * words];
  size_t start = progressAt(event.rank, event.lane, event.step);
  unite(set, &progress[start], words);

  const Step &step = plan.lanes[event.lane].steps[event.step];
  for (const Wait &wait : step.waits.of(plan.waits)) {
    const auto &tile = wait.previousTile ? previousProgress : progress;
    if (wait.steps && !tile.empty())
      unite(set, &tile[progressAt(event.rank, wait.lane, wait.steps)], words);
  }
  for (uint32_t row : plan.rows[event.row].after.of(plan.after))
    unite(set, &ofEvents[order.eventOf(subject, event.rank, row) * words],
          words);
  if (!subject.traits.uneven) {
    size_t end = index + 1 < order.events.size()
                     ? order.events[index + 1].firstSender
                     : order.senders.size();
    for (size_t i = event.firstSender; i < end; ++i)
      unite(set, &ofEvents[order.senders[i] * words], words);
  }
  unite(&progress[start + words], set, words);
}

void Spread::runTile() {
  // The sets are kept from tile to tile: what comes before a row also comes
  // before the same row of the next tile.
  for (uint32_t index = 0; index < order.events.size(); ++index)
    spreadTo(index);
  previousProgress = progress;
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank)
    for (uint32_t index = 0; const Lane &lane : subject.plans[rank].lanes) {
      unite(&progress[progressAt(rank, index, 0)],
            &progress[progressAt(rank, index, lane.steps.size())], words);
      ++index;
    }
}

bool Spread::reachesEvent(size_t mark, uint32_t event) const {
  return contains(&ofEvents[event * words], mark);
}

bool Spread::reachesEnd(size_t mark, uint32_t rank) const {
  for (uint32_t index = 0; const Lane &lane : subject.plans[rank].lanes)
    if (contains(&progress[progressAt(rank, index++, lane.steps.size())], mark))
      return true;
  return false;
}

std::optional<size_t> Arbiter::findUnmet(Spread &spread,
                                         std::span<const Precedence> needed,
                                         size_t &next) {
  std::unordered_map<uint32_t, size_t> marks;
  size_t begin = next;
  bool spansTiles = false;
  spread.clear();
  for (; next < needed.size() && marks.size() < spread.capacity(); ++next) {
    uint32_t event = needed[next].first;
    spread.markEvent(event,
                     marks.try_emplace(event, marks.size()).first->second);
    spansTiles |= needed[next].inNextTile;
  }

  for (bool inNextTile : {false, true}) {
    if (inNextTile && !spansTiles)
      break;
    spread.runTile();
    work += spread.workOfTile();
    for (size_t i = begin; i < next; ++i)
      if (needed[i].inNextTile == inNextTile &&
          !spread.reachesEvent(marks[needed[i].first], needed[i].second))
        return i;
  }
  return std::nullopt;
}

Finding Arbiter::settle(std::span<const Precedence> needed,
                        const Explain &explain) {
  if (needed.empty())
    return std::nullopt;
  Spread spread(subject, order, needed.size());
  for (size_t next = 0; next < needed.size();) {
    if (work > kSpreadWork)
      return pastLimit(subject, kSpreadWork, kSpreadUnit);
    if (std::optional<size_t> unmet = findUnmet(spread, needed, next))
      return explain(*unmet);
  }
  return std::nullopt;
}

} // namespace ccc::prover
