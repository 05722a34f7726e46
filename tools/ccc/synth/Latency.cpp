#include "tools/ccc/synth/Latency.h"

#include "tools/ccc/model/Format.h"
#include "tools/ccc/synth/Bandwidth.h"
#include "tools/ccc/synth/Cuts.h"

#include <algorithm>
#include <cmath>

namespace ccc::synth {
namespace {

constexpr uint32_t kMostChunksTried = 8;
/// Beyond those that one chunk takes.
constexpr uint32_t kMostExtraRounds = 4;
/// Trees times hops times steps. Z3 needs about a gigabyte for so many.
constexpr uint64_t kMostUnknowns = 1 << 19;

LatencyBounds boundsOf(const Problem &problem) {
  LatencyBounds bounds;
  for (uint32_t root : problem.roots)
    bounds.steps = std::max(
        bounds.steps, std::ranges::max(problem.wiring.distancesFrom(root)));
  // The narrowest cut carries whole chunks, for a whole number of roots.
  constexpr double kRounding = 1e-7;
  double rate = cutRate(problem, chunksInRound(problem.wiring));
  for (double chunks = 0; bounds.rounds < problem.roots.size();) {
    chunks = rate * ++bounds.rounds;
    bounds.chunks = std::lround(chunks);
    if (std::abs(chunks - bounds.chunks) < kRounding * chunks)
      break;
  }
  return bounds;
}

class LatencySearch {
public:
  LatencySearch(const Problem &problem, const Budget &asked,
                const Solver &solver, Progress &progress)
      : problem(problem), asked(asked), solver(solver), progress(progress),
        groups(findSymmetries(problem.wiring)), findings{boundsOf(problem)} {
    // Those groups move a broadcast's root.
    if (problem.roots.size() == 1)
      groups.resize(1);
  }

  Result<LatencyFindings> run() {
    const LatencyBounds &bounds = findings.bounds;
    progress.note(concat("bounds: at least ", counted(bounds.steps, "step"),
                         ", and rounds/chunks at least ", bounds.ratio()));
    keepIfAsked(shortestTrees(problem, std::max(asked.chunks, 1U)));
    uint32_t first = asked.steps > 0 ? asked.steps : bounds.steps;
    // Only too few rounds can make the fewest steps fail.
    uint32_t last = std::max(first, asked.steps > 0 ? 0 : asked.rounds);
    for (uint32_t steps = first; steps <= last; ++steps) {
      if (Status status = searchWithin(steps); !status)
        return tl::unexpected(status.error());
      if (findings.best || progress.isOver() ||
          findings.attempts.back().reason == isBelowBound())
        break;
    }
    return std::move(findings);
  }

private:
  bool isOneQuestion() const {
    return asked.chunks > 0 && asked.steps > 0 && asked.rounds > 0;
  }
  std::string isBelowBound() const {
    return "rounds/chunks is at least " + findings.bounds.ratio();
  }
  bool beatsBound(const Budget &budget) const {
    return uint64_t{budget.rounds} * findings.bounds.chunks <
           uint64_t{findings.bounds.rounds} * budget.chunks;
  }

  void keepIfAsked(Forest forest) {
    Budget budget = spentBy(problem.wiring, forest);
    if ((asked.steps > 0 && budget.steps > asked.steps) ||
        (asked.rounds > 0 && budget.rounds > asked.rounds))
      return;
    record({budget, Existence::Exists, "shortest paths"});
    findings.best = std::move(forest);
    spent = budget;
  }

  Status searchWithin(uint32_t steps) {
    uint32_t last = asked.chunks > 0
                        ? asked.chunks
                        : std::min(kMostChunksTried, mostParts(problem));
    uint32_t mostRounds = asked.rounds > 0 ? asked.rounds : UINT32_MAX;
    for (uint32_t chunks = std::max(asked.chunks, 1U); chunks <= last;
         ++chunks) {
      if (Status status = lowerRounds({chunks, steps, mostRounds}); !status)
        return status;
      // More chunks are no easier.
      if (!findings.best)
        break;
      if (chunks == 1 && asked.rounds == 0)
        mostRounds = spent.rounds + kMostExtraRounds;
    }
    return {};
  }

  /// Asks for a better forest than the best, until there is none.
  Status lowerRounds(Budget budget) {
    while (!(findings.best && isOneQuestion())) {
      if (findings.best) {
        budget.rounds = std::min(
            budget.rounds, (spent.rounds * budget.chunks - 1) / spent.chunks);
        if (beatsBound(budget) || isRuledOut(budget) || progress.isOver())
          break;
      }
      double start = progress.seconds();
      Result<Attempt> attempt = decide(budget);
      if (!attempt)
        return tl::unexpected(attempt.error());
      attempt->seconds = progress.seconds() - start;
      record(*attempt);
      if (attempt->existence != Existence::Exists)
        break;
    }
    return {};
  }

  bool isRuledOut(const Budget &budget) const {
    return std::ranges::any_of(findings.attempts, [&](const Attempt &known) {
      return known.existence == Existence::DoesNotExist &&
             known.budget.chunks <= budget.chunks &&
             known.budget.steps >= budget.steps &&
             known.budget.rounds >= budget.rounds;
    });
  }

  /// The most symmetric forests are tried first. Only the last group, which
  /// restricts nothing, can show that there is none.
  Result<Attempt> decide(const Budget &budget) {
    if (std::min(budget.steps, budget.rounds) < findings.bounds.steps)
      return Attempt{budget, Existence::DoesNotExist,
                     concat("some rank is ",
                            counted(findings.bounds.steps, "hop"), " away")};
    if (beatsBound(budget))
      return Attempt{budget, Existence::DoesNotExist, isBelowBound()};
    // One hard question must not take the time of all that follow.
    double end =
        progress.seconds() + progress.secondsLeft() / (isOneQuestion() ? 1 : 3);
    Budget posed = budget;
    posed.steps = std::min(budget.steps, budget.rounds);
    uint64_t unknowns = problem.roots.size() * budget.chunks *
                        problem.wiring.hops.size() * posed.steps;
    for (size_t left = groups.size(); left > 0 && !progress.isOver(); --left) {
      const Group &group = groups[left - 1];
      if (unknowns / group.size() > kMostUnknowns)
        return Attempt{budget, Existence::Unknown, "too large for the solver"};
      std::string how =
          left == 1 ? "Z3, unrestricted"
                    : concat("Z3, with ", group.size(), "-fold symmetry");
      progress.setTask(concat(budget.str(), ": ", how));
      Encoding encoding(problem, posed, group);
      Result<Answer> answer = solver.solve(
          encoding.formula(), (end - progress.seconds()) / (left == 1 ? 1 : 2),
          progress);
      if (!answer)
        return tl::unexpected(answer.error());
      if (answer->existence == Existence::Exists) {
        findings.best = encoding.decode(answer->values);
        spent = spentBy(problem.wiring, *findings.best);
        if (spent.rounds > budget.rounds)
          return makeError(cccInternalError, "Z3's answer for ", budget.str(),
                           " takes ", counted(spent.rounds, "round"));
        return Attempt{spent, Existence::Exists, how};
      }
      if (left == 1 && answer->existence == Existence::DoesNotExist)
        return Attempt{budget, Existence::DoesNotExist, how};
    }
    return Attempt{budget, Existence::Unknown, "out of time"};
  }

  void record(const Attempt &attempt) {
    progress.note(concat(
        attempt.budget.str(), ' ', spell(attempt.existence), ": ",
        attempt.reason,
        attempt.existence == Existence::Exists
            ? formatted("; %.1f%% of the bound",
                        100 * findings.bounds.shareReachedBy(attempt.budget))
            : ""));
    findings.attempts.push_back(attempt);
  }

  const Problem &problem;
  Budget asked;
  const Solver &solver;
  Progress &progress;
  std::vector<Group> groups;
  LatencyFindings findings;
  /// By the best forest.
  Budget spent;
};

} // namespace

Result<LatencyFindings> searchLatency(const Problem &problem,
                                      const Budget &asked, const Solver &solver,
                                      Progress &progress) {
  return LatencySearch(problem, asked, solver, progress).run();
}

std::string_view spell(Existence existence) {
  return existence == Existence::Exists         ? "exists"
         : existence == Existence::DoesNotExist ? "does not exist"
                                                : "is undecided";
}

} // namespace ccc::synth
