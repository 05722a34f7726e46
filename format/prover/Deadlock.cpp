#include "format/prover/Deadlock.h"

#include "format/Limits.h"
#include "format/prover/Report.h"

#include <algorithm>

namespace ccc::prover {
namespace {

/// A stuck row, or a lane that is stuck before its step.
struct Waiter {
  uint32_t rank = 0;
  uint32_t lane = 0;
  /// An index into StuckLane::rows.
  uint32_t index = 0;

  auto operator<=>(const Waiter &) const = default;
};

struct WaitGraph {
  const Subject &subject;
  const Links &links;
  const std::vector<std::vector<StuckLane>> &lanes;

  const StuckLane &laneOf(Waiter waiter) const {
    return lanes[waiter.rank][waiter.lane];
  }
  Waiter first() const;
  Spot spotOf(Waiter waiter) const;
  Waiter userOf(uint32_t link, uint32_t rank, uint32_t lane) const;
  Waiter awaitedBy(Waiter waiter) const;
  std::pair<SiteId, std::string> describe(Report &report, Waiter waiter) const;
};

} // namespace

Waiter WaitGraph::first() const {
  for (uint32_t rank = 0; rank < lanes.size(); ++rank)
    for (uint32_t lane = 0; lane < lanes[rank].size(); ++lane)
      if (!lanes[rank][lane].hasEnded())
        return {rank, lane};
  return {};
}

/// A lane that is stuck before its step is at that step's first row.
Spot WaitGraph::spotOf(Waiter waiter) const {
  const StuckLane &lane = laneOf(waiter);
  if (lane.wait == kNone)
    return {waiter.rank, lane.rows[waiter.index].row};
  const Plan &plan = subject.plans[waiter.rank];
  return {waiter.rank, plan.lanes[waiter.lane].steps[lane.step].rows.first};
}

/// The lane's stuck row that uses the link; failing that, whatever keeps the
/// lane from reaching one.
Waiter WaitGraph::userOf(uint32_t link, uint32_t rank, uint32_t lane) const {
  const Plan &plan = subject.plans[rank];
  for (uint32_t index = 0; const StuckRow &stuck : lanes[rank][lane].rows) {
    const Row &row = plan.rows[stuck.row];
    for (Range operands : {row.sources, row.destinations})
      for (const Operand &operand : operands.of(plan.operands))
        if (operand.isLink() && links.ofRank[rank][operand.link] == link)
          return {rank, lane, index};
    ++index;
  }
  return {rank, lane};
}

Waiter WaitGraph::awaitedBy(Waiter waiter) const {
  const Plan &plan = subject.plans[waiter.rank];
  const StuckLane &lane = laneOf(waiter);
  if (lane.wait != kNone)
    return {waiter.rank, plan.waits[lane.wait].lane};

  const StuckRow &stuck = lane.rows[waiter.index];
  if (stuck.after != kNone) {
    auto earlier =
        std::ranges::lower_bound(lane.rows, stuck.after, {}, &StuckRow::row);
    waiter.index = earlier - lane.rows.begin();
    return waiter;
  }
  uint32_t own = plan.operands[stuck.operand].link;
  uint32_t link = links.ofRank[waiter.rank][own];
  bool sends = plan.links[own].direction == Direction::Send;
  return userOf(link, plan.links[own].peer,
                sends ? links.all[link].receiver.lane
                      : links.all[link].sender.lane);
}

std::pair<SiteId, std::string> WaitGraph::describe(Report &report,
                                                   Waiter waiter) const {
  const Plan &plan = subject.plans[waiter.rank];
  const StuckLane &lane = laneOf(waiter);
  std::string who = concat("rank ", waiter.rank, " waits ");
  if (lane.wait != kNone) {
    const Wait &wait = plan.waits[lane.wait];
    return {wait.site,
            concat(who, "before ",
                   report.nameOfStep(waiter.rank, waiter.lane, lane.step),
                   " for lane ", plan.lanes[wait.lane].name, " to finish ",
                   counted(wait.steps, "step"))};
  }

  const StuckRow &stuck = lane.rows[waiter.index];
  who += report.when({waiter.rank, stuck.row, stuck.operand});
  if (stuck.after != kNone)
    return {plan.rows[stuck.row].site,
            concat(who, " for the transfer on line ",
                   subject.program.locate(plan.rows[stuck.after].site).line,
                   ", which must go first")};
  const Operand &operand = plan.operands[stuck.operand];
  const LinkEnd &link = plan.links[operand.link];
  if (link.direction == Direction::Receive)
    return {operand.site, concat(who, " to receive ", nameOfWay(link))};
  return {operand.site,
          concat(who, " to send ", nameOfWay(link), ", but all ",
                 limits::kDepth, " slots that a link may have are full")};
}

static Refutation waitsForEndedLane(const WaitGraph &graph, Waiter waiter,
                                    Waiter ended) {
  Report report(graph.subject, Check::Deadlock, waiter.rank);
  auto [site, what] = graph.describe(report, waiter);
  report.evidence().place = graph.spotOf(waiter);
  const Lane &lane = graph.subject.plans[ended.rank].lanes[ended.lane];
  return report.error(site, concat(what, ", which it never does"))
      .note(concat("expected at most ", counted(lane.steps.size(), "step"),
                   ", which is all that lane ", lane.name, " has"))
      .finish();
}

static Refutation waitsInCycle(const WaitGraph &graph,
                               std::vector<Waiter> cycle) {
  constexpr size_t kShown = 8;
  std::ranges::rotate(cycle, std::ranges::min_element(cycle));
  uint32_t rank = cycle[0].rank;
  Report report(graph.subject, Check::Deadlock, rank);
  report.error(graph.describe(report, cycle[0]).first,
               concat("rank ", rank, " deadlocks in ",
                      report.nameOfStep(rank, cycle[0].lane,
                                        graph.laneOf(cycle[0]).step)));
  report.note(concat("expected every step to end; found a cycle of ",
                     counted(cycle.size(), "wait")));
  for (Waiter waiter : cycle)
    report.evidence().cycle.push_back(graph.spotOf(waiter));
  for (size_t i = 0; i < cycle.size(); ++i) {
    if (i == kShown - 2 && cycle.size() > kShown) {
      report.note(concat("... ", cycle.size() - i - 1, " more waits ..."));
      i = cycle.size() - 1;
    }
    auto [site, what] = graph.describe(report, cycle[i]);
    report.note(site, std::move(what)).pinNote(graph.spotOf(cycle[i]));
  }
  return report.finish();
}

Refutation explainDeadlock(const Subject &subject, const Links &links,
                           const std::vector<std::vector<StuckLane>> &lanes) {
  WaitGraph graph{subject, links, lanes};
  std::vector<Waiter> path;
  std::map<Waiter, ptrdiff_t> positions;
  Waiter waiter = graph.first();
  while (positions.emplace(waiter, std::ssize(path)).second) {
    path.push_back(waiter);
    waiter = graph.awaitedBy(waiter);
    // Sends and receives are equal in number, so only a lane's wait can do
    // this.
    if (graph.laneOf(waiter).hasEnded())
      return waitsForEndedLane(graph, path.back(), waiter);
  }
  return waitsInCycle(graph, {path.begin() + positions[waiter], path.end()});
}

} // namespace ccc::prover
