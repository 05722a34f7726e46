// Times schedules in a running job. Rank 0 says what to run, and the other
// ranks follow.

#ifndef CCC_TOOLS_CCC_MODEL_TRIALS_H
#define CCC_TOOLS_CCC_MODEL_TRIALS_H

#include "runtime/catalog/Knobs.h"
#include "tools/ccc/bench/Rank.h"

namespace ccc {

struct Contestant {
  /// As CCC_SCHEDULE takes it.
  std::string schedule;
  Knobs knobs;

  auto operator<=>(const Contestant &) const = default;
};

/// A set of a collective's sizes, by their positions.
using SizeSet = uint64_t;
inline constexpr size_t kMostSizes = 64;

class Trials {
public:
  /// Empty if the contestant cannot run in this job.
  using Outcomes = tl::expected<std::vector<bench::Outcome>, bench::Failure>;

  /// `workloads` has the options for each collective.
  Trials(bench::Comm control, uint32_t localRank,
         std::vector<bench::Options> workloads)
      : control(std::move(control)), localRank(localRank),
        workloads(std::move(workloads)) {}

  const std::vector<bench::Options> &all() const { return workloads; }

  // For rank 0.
  Outcomes run(size_t workload, const Contestant &contestant, SizeSet sizes);
  /// Ends `follow`.
  void dismiss();

  std::optional<bench::Failure> follow();

private:
  struct Order;

  std::optional<bench::Failure> share(Order &order);
  Outcomes carryOut(const Order &order);

  bench::Comm control;
  uint32_t localRank;
  std::vector<bench::Options> workloads;
};

} // namespace ccc

#endif // CCC_TOOLS_CCC_MODEL_TRIALS_H
