// Decides what a call runs: what is forced, pinned or preferred, and for all
// the rest what the cost model finds fastest. The answer depends only on facts
// that all ranks share, and not on the calls before. One thread at a time may
// use it.

#ifndef CCC_RUNTIME_MODEL_SELECTOR_H
#define CCC_RUNTIME_MODEL_SELECTOR_H

#include "runtime/model/Appraiser.h"

namespace ccc::model {

/// Ranks must have the same. Raise it whenever a choice may change.
inline constexpr uint32_t kModelVersion = 1;

struct Question {
  Collective collective = Collective::AllReduce;
  uint32_t root = 0;
  /// Not read if the collective hides its counts.
  uint64_t blockBytes = 0;
  /// Whether every rank has a buffer to lend.
  bool registered = false;
  /// Whether the operator is one that does not commute.
  bool ordered = false;
};

struct Verdict {
  Appraisal appraisal;
  /// Why it is chosen, or why not.
  std::string reason;
};

class Selector {
public:
  /// The catalog must outlive it.
  Selector(Catalog &catalog, std::unique_ptr<Target> target,
           const Settings &settings);

  const Target &target() const { return *ownTarget; }
  /// A look-up, which allocates nothing, after a call of a similar length.
  Result<Choice> choose(const Question &question);
  /// The same, but with the schedule and the channels of `model`.
  Choice chooseLike(const Choice &model, const Question &question);
  /// Every candidate: the chosen one first, and then from fast to slow.
  Result<std::vector<Verdict>> explain(const Question &question);

  Shape shapeOf(const Choice &choice, uint32_t root) {
    return appraiser.shapeOf(choice, root);
  }
  std::string objectionTo(const Choice &choice) {
    return appraiser.objectionTo(choice);
  }
  /// There must be no objection to it.
  Grid gridOf(const Choice &choice) { return appraiser.gridOf(choice); }
  /// The length that the model takes a call's blocks to have.
  static uint64_t nominalBytes(const Question &question);

private:
  /// What the user has fixed of a call.
  struct Demand {
    /// Null leaves it to the model.
    const Candidate *candidate = nullptr;
    Knobs knobs;
    const Pin *pin = nullptr;
    bool isForced = false;
  };
  using Key = std::tuple<Collective, uint64_t, const Candidate *, Knobs,
                         uint32_t, bool>;

  Result<Demand> demandFor(const Question &question) const;
  /// Its candidate is null if there is none.
  const Choice &recall(const Question &question, const Demand &demand,
                       uint32_t root);
  Choice compete(const Question &question, uint32_t root);
  Choice withLoans(Choice choice, const Question &question,
                   const Demand &demand) const;
  bool forwards(const Candidate &candidate);
  std::string whyChosen(const Demand &demand) const;

  Catalog &catalog;
  std::unique_ptr<Target> ownTarget;
  Appraiser appraiser;
  Knobs forcedKnobs;
  std::map<Key, Choice> choices;
};

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_SELECTOR_H
