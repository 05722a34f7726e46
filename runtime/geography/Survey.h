// The rounds in which the ranks of a new job learn where they all are.
//
// One is enough if all nodes are alike. If the ranks of some node see different
// things, as in containers, they first merge their views in shared memory,
// which takes two more. If nodes differ, one rank of each kind posts its
// topology in a last round.

#ifndef CCC_RUNTIME_GEOGRAPHY_SURVEY_H
#define CCC_RUNTIME_GEOGRAPHY_SURVEY_H

#include "runtime/base/Settings.h"
#include "runtime/bootstrap/Affinity.h"
#include "runtime/topology/Cluster.h"
#include "runtime/topology/Detect.h"

namespace ccc {

class Job;

/// What one rank works with, as its drivers describe it.
struct Equipment {
  std::optional<topo::Part> gpu;
  /// Nothing in a job of one node.
  std::optional<TransportKind> transport;
  /// The transport's devices, in the order of its rails.
  std::vector<topo::Part> nics;
  CoreSet cores = allowedCores();
  /// How much of the node is worth detecting.
  topo::Scope scope = topo::Scope::Processors;
};

/// The same on all ranks, but for the names, bus ids and thread numbers in the
/// machines. Those of this rank's node are its own.
struct Findings {
  topo::Cluster cluster;
  /// Whether some rank has one that its topology lacked.
  bool hasStrayGpu = false;
  bool hasStrayNic = false;
  /// The least that any rank has set CCC_NET_POOL to, in bytes.
  uint64_t smallestPool = 0;
};

/// Every rank of the job calls it once. An error breaks the job.
Result<Findings> surveyJob(Job &job, const Settings &settings,
                           const Equipment &equipment);

} // namespace ccc

#endif // CCC_RUNTIME_GEOGRAPHY_SURVEY_H
