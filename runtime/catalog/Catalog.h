// The schedules that one communicator can run, and the choice among them. The
// choice depends only on facts that all ranks share. One thread at a time may
// use a catalog.

#ifndef CCC_RUNTIME_CATALOG_CATALOG_H
#define CCC_RUNTIME_CATALOG_CATALOG_H

#include "runtime/base/Error.h"
#include "runtime/base/Settings.h"
#include "runtime/catalog/LoadedBundle.h"
#include "runtime/catalog/ScheduleRequest.h"

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ccc {

/// A schedule, with values for its parameters.
class Candidate {
public:
  Candidate(const LoadedBundle &bundle, const Schedule &schedule,
            uint32_t ranks, std::vector<int64_t> parameters = {});

  const LoadedBundle &bundle() const { return *source; }
  const Schedule &schedule() const { return *entry; }
  const Program &program() const { return entry->program; }
  /// It has nodes only if the rows depend on them, so that more proofs apply.
  Shape shapeFor(uint32_t root, Tuning tuning = {}) const;

  void placeOn(const std::vector<uint32_t> &nodeOf) { shape.nodeOf = nodeOf; }

  Result<bool> applies(uint32_t root);
  Result<bool> prefers(uint32_t root, uint64_t bytes);

private:
  const LoadedBundle *source;
  const Schedule *entry;
  /// Kept so that selection need not copy the parameters.
  Shape shape;
  std::vector<std::optional<bool>> appliesAtRoot;
};

class Catalog {
public:
  /// Loads `settings.bundles` and then the built-in bundle, and resolves
  /// `settings.schedule`.
  static Result<Catalog> load(const Settings &settings, uint32_t ranks);

  /// For a job of several nodes, before the first selection.
  void placeOn(const std::vector<uint32_t> &nodeOf);

  /// The forced schedule, if there is one. Otherwise, in the first bundle that
  /// has either, the first schedule that applies and prefers `bytes`, or else
  /// the first that applies and has no preference. Where sums must be
  /// reproducible only such schedules count, and if none of them is meant for
  /// the call, the last that applies stands in. The result lives as long as
  /// the catalog.
  Result<const Candidate *> select(Collective collective, uint32_t root,
                                   uint64_t bytes);

  /// In the order that selection tries them.
  std::span<const LoadedBundle *const> allBundles() const { return bundles; }
  /// For sends and receives, which have no schedule.
  const MoverSet &copyMovers() const { return bundles.back()->copyMovers(); }

  /// What ranks must agree on, in one spelling.
  std::string describeBundles() const;
  std::string describeRequests() const;

private:
  struct Choices {
    std::optional<Candidate> forced;
    std::vector<std::vector<Candidate>> byBundle;
  };

  Catalog(uint32_t ranks, bool reproducible)
      : ranks(ranks), reproducible(reproducible) {}

  bool admits(const Schedule &schedule) const {
    return !reproducible || schedule.reproducible ||
           !traitsOf(schedule.program.collective).reduces;
  }
  Choices &choicesFor(Collective collective) {
    return choices[static_cast<size_t>(collective)];
  }
  void add(const LoadedBundle &bundle);
  Status force(const ScheduleRequest &request);
  Status forceFrom(const LoadedBundle &bundle, const ScheduleRequest &request,
                   std::span<const Schedule *const> matches);
  Result<const Candidate *> selectForced(Candidate &forced,
                                         uint32_t root) const;

  uint32_t ranks;
  bool reproducible;
  std::vector<const LoadedBundle *> bundles;
  std::vector<ScheduleRequest> requests;
  std::array<Choices, kCollectives.size()> choices;
};

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_CATALOG_H
