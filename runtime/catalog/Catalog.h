// The schedules that one communicator can run, and what the user has said about
// them. Every answer depends only on facts that all ranks share. One thread at
// a time may use a catalog.

#ifndef CCC_RUNTIME_CATALOG_CATALOG_H
#define CCC_RUNTIME_CATALOG_CATALOG_H

#include "runtime/catalog/Candidate.h"
#include "runtime/catalog/TuningFile.h"

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ccc {

/// A rule of the tuning file, with its schedule found.
struct Pin {
  Rule rule;
  const Candidate *candidate = nullptr;
};

/// Candidates live as long as it does.
class Catalog {
public:
  /// Loads `settings.bundles` and then the built-in bundle, and resolves
  /// `settings.schedule` and the rules of `settings.tuningFile`.
  static Result<Catalog> load(const Settings &settings, uint32_t ranks);

  /// For a job of several nodes, before the first selection.
  void placeOn(const std::vector<uint32_t> &nodeOf);

  // With `ordered`, only schedules that keep their operands in order may run.

  /// Null if none is. It is an error if it does not apply.
  Result<const Candidate *> forced(Collective collective, uint32_t root,
                                   bool ordered = false) const;
  /// The first rule for such a call whose schedule may run it, or null. `bytes`
  /// is the length of the larger buffer.
  const Pin *pinned(const Scope &job, uint32_t root, uint64_t bytes,
                    bool ordered = false) const;
  /// In the first of the user's bundles that has either, the first schedule
  /// that applies and prefers `bytes` or else, unless such schedules compete,
  /// the first that applies and has no preference. Null if there is none.
  Result<const Candidate *> preferred(Collective collective, uint32_t root,
                                      uint64_t bytes,
                                      bool ordered = false) const;
  /// Every schedule, the user's first, with its defaults and then with other
  /// values for a parameter called `radix` or `window`.
  std::span<const Candidate *const> candidates(Collective collective);
  /// Why the cost model may not pick it; empty if it may.
  std::string whyBarred(const Candidate &candidate, uint32_t root,
                        bool ordered = false) const;

  /// The user's, and then the built-in one.
  std::span<const LoadedBundle *const> allBundles() const { return bundles; }
  OwnOperators operators() const { return ownOperators; }
  /// For sends and receives, which have no schedule.
  const MoverSet &copyMovers() const { return bundles.back()->copyMovers(); }
  /// "tuned.txt:12".
  std::string placeOf(const Pin &pin) const {
    return concat(tuningPath, ':', pin.rule.line);
  }

  /// What ranks must agree on, in one spelling.
  std::string describeBundles() const;
  std::string describeRequests() const;
  std::string describeRules() const;

private:
  struct Choices {
    const Candidate *forced = nullptr;
    /// With their defaults.
    std::vector<std::vector<const Candidate *>> byBundle;
    /// Empty until they are asked for.
    std::vector<const Candidate *> all;
  };

  Catalog(uint32_t ranks, const Settings &settings)
      : ranks(ranks), reproducible(settings.reproducible),
        competes(settings.competes) {}

  bool admits(const Schedule &schedule, bool ordered = false) const {
    return (!ordered || schedule.ordered) &&
           (!reproducible || schedule.reproducible ||
            !traitsOf(schedule.program.collective).reduces);
  }
  Choices &choicesFor(Collective collective) {
    return choices[static_cast<size_t>(collective)];
  }
  const Choices &choicesFor(Collective collective) const {
    return choices[static_cast<size_t>(collective)];
  }
  void add(const LoadedBundle &bundle);
  /// The same object for the same schedule and values.
  const Candidate *with(const Candidate &plain,
                        const std::map<std::string, int64_t> &values);
  Result<std::vector<const Candidate *>>
  find(const ScheduleRequest &request, std::optional<Collective> collective);
  Status force(const ScheduleRequest &request);
  Status loadRules(const std::string &path);
  Result<const Candidate *>
  preferredAmong(std::span<const Candidate *const> candidates, uint32_t root,
                 uint64_t bytes, bool ordered) const;

  uint32_t ranks;
  bool reproducible;
  bool competes;
  std::vector<const LoadedBundle *> bundles;
  std::vector<const LoadedOperator *> ownOperators;
  std::vector<ScheduleRequest> requests;
  std::string tuningPath;
  std::vector<Pin> pins;
  std::map<std::pair<const Schedule *, std::vector<int64_t>>, Candidate> made;
  std::array<Choices, kCollectives.size()> choices;
};

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_CATALOG_H
