// From a call's signature to rows that are selected, proven and connected. One
// thread at a time may use it.

#ifndef CCC_RUNTIME_COMM_PLANCACHE_H
#define CCC_RUNTIME_COMM_PLANCACHE_H

#include "runtime/base/Settings.h"
#include "runtime/catalog/Catalog.h"
#include "runtime/comm/Call.h"
#include "runtime/engine/Execution.h"

#include <map>
#include <memory>
#include <string>
#include <tuple>

namespace ccc {

class Job;

/// One schedule in one shape.
struct ReadyPlan {
  std::unique_ptr<Execution> execution;
  const Candidate *candidate = nullptr;
  Tuning tuning;
  std::string protocolName;
};

class PlanCache {
public:
  PlanCache(Catalog catalog, Settings settings, Job &job, LinkTable &links);

  /// The result lives as long as the cache. Allocates nothing if it has been
  /// returned before. An error breaks the job unless every rank gets it.
  Result<const ReadyPlan *> find(const Signature &signature);

private:
  /// The facts of a plan that tuning needs, and does not change.
  struct Cut {
    uint32_t parts = 1;
    uint32_t width = 1;
  };

  Tuning tune(const Candidate &candidate, const Signature &signature);
  Cut cutOf(const Candidate &candidate, uint32_t root);
  Result<ReadyPlan> bind(const Candidate &candidate, const Shape &shape);

  Catalog catalog;
  Settings settings;
  Job &job;
  LinkTable &links;
  /// Both are keyed by candidate and root.
  std::map<std::pair<const Candidate *, uint32_t>, Cut> cuts;
  std::map<std::tuple<const Candidate *, uint32_t, Tuning>, ReadyPlan> plans;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_PLANCACHE_H
