#include "compiler/driver/Rounds.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace ccc {
namespace {

/// The messages sent so far, by sender, receiver and port.
using Traffic = std::map<std::tuple<uint32_t, uint32_t, uint16_t>, uint32_t>;

/// How far one rank has come.
class Progress {
public:
  Progress(const Plan &plan, uint32_t rank)
      : plan(plan), rank(rank), finishedSteps(plan.lanes.size()),
        hasRun(plan.rows.size()), received(plan.links.size()) {}

  /// Runs all the rows that `arrived` allows, and returns them in order.
  std::vector<uint32_t> runRound(const Traffic &arrived, Traffic &sent) {
    std::vector<uint32_t> round;
    for (size_t before = SIZE_MAX; round.size() != before;) {
      before = round.size();
      for (size_t lane = 0; lane < plan.lanes.size(); ++lane)
        advance(lane, arrived, sent, round);
    }
    return round;
  }

  bool isFinished() const {
    return std::ranges::all_of(hasRun, std::identity());
  }

private:
  void advance(size_t lane, const Traffic &arrived, Traffic &sent,
               std::vector<uint32_t> &round) {
    const std::vector<Step> &steps = plan.lanes[lane].steps;
    if (finishedSteps[lane] == steps.size())
      return;
    const Step &step = steps[finishedSteps[lane]];
    for (const Wait &wait : step.waits.of(plan.waits))
      if (!wait.previousTile && finishedSteps[wait.lane] < wait.steps)
        return;
    bool allRan = true;
    for (uint32_t row = step.rows.first; row < step.rows.end(); ++row) {
      if (!hasRun[row] && tryRow(plan.rows[row], arrived, sent)) {
        hasRun[row] = true;
        round.push_back(row);
      }
      allRan = allRan && hasRun[row];
    }
    finishedSteps[lane] += allRan;
  }

  bool tryRow(const Row &row, const Traffic &arrived, Traffic &sent) {
    for (uint32_t earlier : row.after.of(plan.after))
      if (!hasRun[earlier])
        return false;
    std::vector<uint32_t> taken = received;
    for (const Operand &source : row.sources.of(plan.operands)) {
      if (!source.isLink())
        continue;
      const LinkEnd &link = plan.links[source.link];
      auto messages = arrived.find({link.peer, rank, link.port});
      if (messages == arrived.end() || ++taken[source.link] > messages->second)
        return false;
    }
    received = std::move(taken);
    for (const Operand &destination : row.destinations.of(plan.operands))
      if (destination.isLink()) {
        const LinkEnd &link = plan.links[destination.link];
        ++sent[{rank, link.peer, link.port}];
      }
    return true;
  }

  const Plan &plan;
  uint32_t rank;
  /// Parallel to the plan's lanes, rows and links.
  std::vector<uint32_t> finishedSteps;
  std::vector<bool> hasRun;
  std::vector<uint32_t> received;
};

} // namespace

bool findRounds(std::vector<StraightRank> &ranks) {
  std::vector<Progress> progress;
  progress.reserve(ranks.size());
  for (uint32_t rank = 0; rank < ranks.size(); ++rank)
    progress.emplace_back(ranks[rank].plan, rank);

  Traffic arrived, sent;
  do {
    arrived = sent;
    for (size_t rank = 0; rank < ranks.size(); ++rank)
      if (auto round = progress[rank].runRound(arrived, sent); !round.empty())
        ranks[rank].rounds.push_back(std::move(round));
  } while (sent != arrived);
  return std::ranges::all_of(progress, &Progress::isFinished);
}

} // namespace ccc
