// Every rank's rows of one shape, priced and joined by their links, as the
// simulator plays them.

#ifndef CCC_RUNTIME_SIMULATOR_SCRIPT_H
#define CCC_RUNTIME_SIMULATOR_SCRIPT_H

#include "runtime/model/Estimate.h"

namespace ccc::simulator {

struct Script {
  struct Link {
    uint32_t sender = kNone, receiver = kNone;
    model::Reach reach = model::kWithin;
    /// Entries of `resources`.
    Range route;
    /// How many real links it stands for.
    uint32_t copies = 0;
    /// Sends less receives.
    int64_t balance = 0;
  };
  struct Use {
    uint32_t link = 0;
    /// How often the row has used the link before.
    uint32_t ahead = 0;
  };
  struct Row {
    /// In seconds, and in seconds for each byte of a slice.
    float overhead = 0, copying = 0;
    uint32_t width = 0;
    /// Its number in the rank's plan.
    uint32_t inPlan = 0;
    /// Entries of `uses`.
    Range receives, sends;
    /// Entries of `after`, which are positions in the step.
    Range after;
  };
  struct Lane {
    /// Their rows are the script's, and their waits name its lanes.
    Range steps;
    /// The other workers that have a step which waits for it.
    std::vector<uint32_t> waiters;
    uint32_t channel = 0;
  };
  /// What runs one row at a time: a rank on the host, or a GPU's block.
  struct Worker {
    Range lanes;
    uint32_t rank = 0;
  };

  std::vector<Worker> workers;
  std::vector<Lane> lanes;
  std::vector<Step> steps;
  std::vector<Wait> waits;
  std::vector<Row> rows;
  std::vector<uint32_t> after;
  std::vector<Use> uses;
  std::vector<Link> links;
  /// Indices into ClusterMap::capacities.
  std::vector<uint32_t> resources;
};

struct Casting {
  /// The ranks from 0 that are played. If there are more, each stands for those
  /// that are a multiple of this from it; it is then a number of whole nodes.
  uint32_t ranks = 0;
  /// In planner instructions.
  uint64_t budget = 0;
};

/// Nothing if it would exceed the budget, or if the ranks that are played
/// cannot stand for the others.
Result<std::optional<Script>> writeScript(const model::Target &target,
                                          const Program &program,
                                          const Shape &shape,
                                          const model::Load &load,
                                          const Casting &casting);

} // namespace ccc::simulator

#endif // CCC_RUNTIME_SIMULATOR_SCRIPT_H
