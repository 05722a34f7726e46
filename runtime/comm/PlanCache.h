// From a call's signature to rows that are selected, proven and connected. One
// thread at a time may use it.

#ifndef CCC_RUNTIME_COMM_PLANCACHE_H
#define CCC_RUNTIME_COMM_PLANCACHE_H

#include "format/prover/Prover.h"
#include "runtime/comm/Call.h"
#include "runtime/engine/Execution.h"
#include "runtime/model/Selector.h"

#include <map>
#include <memory>
#include <string>

namespace ccc {

class Geography;
class Job;

/// One schedule in one shape.
struct Selection : model::Choice {
  std::string protocolName;
  bool onDevice = false;
  /// As Proof::ordered.
  bool isOrdered = false;

  /// Selection goes by the shapes that the bundle lists, and this may be
  /// another. An error is the same on all ranks.
  Status checkOrder(const Signature &signature) const;
  /// Logs it. `code` says what runs it.
  void announce(uint32_t rank, const Shape &shape, std::string_view code) const;
};

struct ReadyPlan : Selection {
  /// Whether a rank may lend its chunks: out of place, and in place. The first
  /// call that asks has the prover find out.
  std::array<bool, 2> mayLend() const;

  std::unique_ptr<Execution> execution;
  Shape shape;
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

inline model::Question questionOf(const Signature &signature,
                                  bool registered = false) {
  return {signature.collective, signature.root, signature.wireBytes(),
          registered, signature.needsOrder()};
}

class PlanCache {
public:
  PlanCache(Catalog catalog, Settings settings, Job &job, LinkTable &links,
            const Geography &geography);
  PlanCache(const PlanCache &) = delete;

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
  /// It shares this cache's catalog.
  model::Selector makeSelector(std::unique_ptr<model::Target> target) {
    return {catalog, std::move(target), given};
  }
  Result<ProvenPlans> prove(const Candidate &candidate, const Shape &shape);

private:
  Result<const ReadyPlan *> find(const model::Choice &choice, uint32_t root,
                                 bool isNarrowed = false);
  Result<ReadyPlan> bind(const model::Choice &choice, Shape shape,
                         bool isNarrowed);

  Catalog catalog;
  Settings given;
  Job &job;
  LinkTable &links;
  model::Selector selector;
  /// By choice, root and whether it is narrowed.
  std::map<std::tuple<model::Choice, uint32_t, bool>, ReadyPlan> plans;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_PLANCACHE_H
