// From a call's signature to rows that are selected, proven and connected. One
// thread at a time may use it.

#ifndef CCC_RUNTIME_COMM_PLANCACHE_H
#define CCC_RUNTIME_COMM_PLANCACHE_H

#include "format/prover/Prover.h"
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
struct Selection {
  const Candidate *candidate = nullptr;
  Tuning tuning;
  std::string protocolName;
  bool onDevice = false;

  /// Logs it. `code` says what runs it.
  void announce(uint32_t rank, std::string_view code) const;
};

struct ReadyPlan : Selection {
  /// Whether a rank may lend its chunks: out of place, and in place. The first
  /// call that asks has the prover find out.
  std::array<bool, 2> mayLend() const;

  std::unique_ptr<Execution> execution;
  uint32_t root = 0;
  bool isReproducible = false;
  /// Whether this rank reduces an element in the same way wherever it lies in a
  /// block of any length.
  bool treatsElementsAlike = false;
  mutable std::optional<std::array<bool, 2>> lending;
};

struct ProvenPlans : Proof {
  /// This rank's.
  std::vector<Plan> channels;
};

class PlanCache {
public:
  PlanCache(Catalog catalog, Settings settings, Job &job, LinkTable &links);

  /// The result lives as long as the cache. Allocates nothing if it has been
  /// returned before. An error breaks the job unless every rank gets it.
  Result<const ReadyPlan *> find(const Signature &signature);
  /// The same, but it rounds as `model`, which treats elements alike, does.
  Result<const ReadyPlan *> findLike(const ReadyPlan &model,
                                     const Signature &signature);

  // What GPU calls share with it.
  const Settings &settings() const { return given; }
  std::span<const LoadedBundle *const> bundles() const {
    return catalog.allBundles();
  }
  Result<const Candidate *> select(const Signature &signature);
  Result<ProvenPlans> prove(const Candidate &candidate, const Shape &shape);

private:
  /// The facts of a plan that tuning needs, and does not change.
  struct Cut {
    uint32_t parts = 1;
    uint32_t width = 1;
    bool forwards = false;
  };

  Result<const ReadyPlan *> find(const Candidate &candidate, uint32_t root,
                                 const Tuning &tuning);
  Tuning tune(const Candidate &candidate, const Signature &signature);
  Cut cutOf(const Candidate &candidate, uint32_t root);
  Result<ReadyPlan> bind(const Candidate &candidate, const Shape &shape);

  Catalog catalog;
  Settings given;
  Job &job;
  LinkTable &links;
  /// Both are keyed by candidate and root.
  std::map<std::pair<const Candidate *, uint32_t>, Cut> cuts;
  std::map<std::tuple<const Candidate *, uint32_t, Tuning>, ReadyPlan> plans;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_PLANCACHE_H
