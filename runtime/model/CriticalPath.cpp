#include "runtime/model/CriticalPath.h"

#include <algorithm>
#include <map>

namespace ccc::model {
namespace {

/// A point in time, and what led up to it.
struct Moment {
  double seconds = 0;
  Effort effort;

  void raiseTo(const Moment &other) {
    if (other.seconds > seconds)
      *this = other;
  }
};

/// The messages of a link whose two ends are members.
struct Mailbox {
  std::vector<Moment> arrivals;
  size_t taken = 0;
  /// The receiver's.
  uint32_t member = kNone;
};

struct Walk {
  Moment now;
  uint32_t step = 0;
  /// The step's rows, once it has begun, and how many of them have run.
  std::vector<uint32_t> rows;
  uint32_t done = 0;
  /// What the step has put on the wires.
  ByReach<double> queued{};
  std::optional<Moment> firstSend;
  /// When the latest send arrives, but for its hop.
  Moment lastSend;
  ByReach<bool> hasSent{};
  /// Only in a plan of several lanes.
  std::vector<Moment> stepEnds;
};

class PathFinder {
public:
  PathFinder(const Sample &sample, std::span<const uint32_t> nodeOf,
             const Prices &prices, const ByReach<double> &wireChunk,
             bool lanesShareThread)
      : lanesShareThread(lanesShareThread), sample(sample), prices(prices),
        wireChunk(wireChunk),
        crossingShare(static_cast<double>(nodeOf.back() + 1) /
                      static_cast<double>(nodeOf.size())) {
    for (const Sample::Member &member : sample.members)
      addRank(member, nodeOf);
  }

  CriticalPath run() {
    for (uint32_t member = 0; member < ranks.size(); ++member)
      woken.push_back(member);
    drain();
    // Rows that really run in another order may look deadlocked here.
    for (uint32_t member = 0; member < ranks.size(); ++member)
      for (uint32_t lane = 0; lane < ranks[member].walks.size(); ++lane)
        while (!isFinished(member, lane)) {
          advance(member, lane, /*mustRun=*/true);
          woken.push_back(member);
          drain();
        }
    return conclude();
  }

private:
  struct Rank {
    RowEfforts efforts;
    /// For each link; null if the peer is no member.
    std::vector<Mailbox *> mailboxes;
    std::vector<Walk> walks;
    /// When the rows that can run from the start are done.
    Moment opening;
  };

  void addRank(const Sample::Member &member, std::span<const uint32_t> nodeOf) {
    Rank rank{RowEfforts(member.plan, nodeOf, member.rank),
              {},
              std::vector<Walk>(member.plan.lanes.size())};
    for (const LinkEnd &end : member.plan.links) {
      Mailbox *&mailbox = rank.mailboxes.emplace_back();
      if (sample.indexOf[end.peer] == kNone)
        continue;
      bool sends = end.direction == Direction::Send;
      uint32_t from = sends ? member.rank : end.peer;
      uint32_t to = sends ? end.peer : member.rank;
      mailbox = &mailboxes[{from, to, end.port}];
      mailbox->member = sample.indexOf[to];
    }
    ranks.push_back(std::move(rank));
  }

  bool isFinished(uint32_t member, uint32_t lane) const {
    return ranks[member].walks[lane].step ==
           sample.members[member].plan.lanes[lane].steps.size();
  }

  void drain() {
    while (!woken.empty()) {
      uint32_t member = woken.back();
      woken.pop_back();
      for (bool gotOn = true; std::exchange(gotOn, false);)
        for (uint32_t lane = 0; lane < ranks[member].walks.size(); ++lane)
          while (!isFinished(member, lane) && advance(member, lane, false))
            gotOn = true;
    }
  }

  void spend(Moment &moment, const Effort &effort) const {
    moment.effort.add(effort);
    moment.seconds += prices.work(effort);
  }

  void hop(Moment &moment, Reach reach, double share = 1) const {
    moment.effort.hops[reach] += share;
    moment.seconds += share * prices.link(reach).latency;
  }

  bool beginStep(const Plan &plan, const Step &step, Rank &rank, Walk &walk,
                 bool mustRun) const {
    for (const Wait &wait : step.waits.of(plan.waits)) {
      const std::vector<Moment> &ends = rank.walks[wait.lane].stepEnds;
      if (wait.previousTile || wait.steps == 0)
        continue;
      if (ends.size() >= wait.steps)
        walk.now.raiseTo(ends[wait.steps - 1]);
      else if (!mustRun)
        return false;
    }
    walk.rows = eagerOrder(plan, step);
    walk.queued = {};
    spend(walk.now, {.steps = 1});
    return true;
  }

  /// Runs one row, if it can.
  bool advance(uint32_t member, uint32_t lane, bool mustRun) {
    const Plan &plan = sample.members[member].plan;
    Rank &rank = ranks[member];
    Walk &walk = rank.walks[lane];
    if (walk.rows.empty() && !beginStep(plan, plan.lanes[lane].steps[walk.step],
                                        rank, walk, mustRun))
      return false;
    const Row &row = plan.rows[walk.rows[walk.done]];
    auto isAwaited = [&](const Operand &source) {
      const Mailbox *box =
          source.isLink() ? rank.mailboxes[source.link] : nullptr;
      return box && box->taken >= box->arrivals.size();
    };
    if (!mustRun &&
        std::ranges::any_of(row.sources.of(plan.operands), isAwaited))
      return false;

    receive(plan, row, rank, walk);
    // Later rows of different lanes may meet too, but need not.
    bool opens =
        lanesShareThread && walk.step == 0 &&
        plan.lanes[lane].steps.front().waits.count == 0 &&
        std::ranges::none_of(row.sources.of(plan.operands), &Operand::isLink);
    if (opens)
      walk.now.raiseTo(rank.opening);
    Moment start = walk.now;
    spend(walk.now, rank.efforts.of(row));
    if (opens)
      rank.opening = walk.now;
    for (const Operand &destination : row.destinations.of(plan.operands))
      if (destination.isLink()) {
        if (!walk.firstSend)
          walk.firstSend = start;
        send(rank, walk, destination.link, row.width);
      }
    if (++walk.done == walk.rows.size()) {
      walk.rows.clear();
      walk.done = 0;
      ++walk.step;
      if (rank.walks.size() > 1)
        walk.stepEnds.push_back(walk.now);
    }
    return true;
  }

  void receive(const Plan &plan, const Row &row, Rank &rank, Walk &walk) const {
    for (const Operand &source : row.sources.of(plan.operands)) {
      if (!source.isLink())
        continue;
      Mailbox *box = rank.mailboxes[source.link];
      if (box && box->taken++ < box->arrivals.size()) {
        walk.now.raiseTo(box->arrivals[box->taken - 1]);
        continue;
      }
      // A lane that only passes the network's messages on within its node is
      // one of a chain, in which only some hops cross.
      Reach reach = rank.efforts.reachOf(source.link);
      double crossing = reach == kWithin ? 0
                        : walk.hasSent[kWithin] && !walk.hasSent[kBetween]
                            ? crossingShare
                            : 1;
      Moment arrival = walk.lastSend;
      hop(arrival, kBetween, crossing);
      hop(arrival, kWithin, 1 - crossing);
      walk.now.raiseTo(arrival);
    }
  }

  void send(Rank &rank, Walk &walk, uint32_t link, uint32_t width) {
    Reach reach = rank.efforts.reachOf(link);
    walk.hasSent[reach] = true;
    walk.queued[reach] += width;
    walk.lastSend = walk.now;
    walk.lastSend.effort.hopChunks[reach] += width;
    walk.lastSend.effort.wireChunks[reach] += walk.queued[reach];
    walk.lastSend.seconds += walk.queued[reach] * wireChunk[reach];
    if (Mailbox *box = rank.mailboxes[link]) {
      hop(box->arrivals.emplace_back(walk.lastSend), reach);
      woken.push_back(box->member);
    }
  }

  CriticalPath conclude() const {
    Moment whole, loop;
    for (const Rank &rank : ranks)
      for (const Walk &walk : rank.walks) {
        whole.raiseTo(walk.now);
        if (walk.firstSend)
          loop.raiseTo(
              {walk.now.seconds - walk.firstSend->seconds,
               Effort(walk.now.effort).add(walk.firstSend->effort, -1)});
      }
    return {whole.effort, loop.effort};
  }

  bool lanesShareThread;
  const Sample &sample;
  const Prices &prices;
  ByReach<double> wireChunk;
  /// Nodes for each rank.
  double crossingShare;
  std::vector<Rank> ranks;
  /// By sender, receiver and port.
  std::map<std::tuple<uint32_t, uint32_t, uint16_t>, Mailbox> mailboxes;
  std::vector<uint32_t> woken;
};

} // namespace

CriticalPath findCriticalPath(const Sample &sample,
                              std::span<const uint32_t> nodeOf,
                              const Prices &prices,
                              const ByReach<double> &wireChunk,
                              bool lanesShareThread) {
  return PathFinder(sample, nodeOf, prices, wireChunk, lanesShareThread).run();
}

} // namespace ccc::model
