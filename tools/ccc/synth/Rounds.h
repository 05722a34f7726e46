// The model of the search for latency, after SCCL. A step lasts a whole number
// of rounds, and passes on only chunks that arrived in earlier steps. In a
// round the narrowest wire carries one chunk, and each other as many whole ones
// as it can in that time.

#ifndef CCC_TOOLS_CCC_SYNTH_ROUNDS_H
#define CCC_TOOLS_CCC_SYNTH_ROUNDS_H

#include "tools/ccc/synth/Forest.h"
#include "tools/ccc/synth/Solver.h"
#include "tools/ccc/synth/Symmetry.h"

namespace ccc::synth {

/// The chunks of a block, and the most steps and rounds that may move them.
struct Budget {
  uint32_t chunks = 0, steps = 0, rounds = 0;

  /// "(2,2,3)".
  std::string str() const {
    return concat('(', chunks, ',', steps, ',', rounds, ')');
  }
};

/// For each wire.
std::vector<double> chunksInRound(const Wiring &wiring);
/// What the forest takes, on the way down.
Budget spentBy(const Wiring &wiring, const Forest &forest);

/// The formula whose solutions are the forests within a budget that look the
/// same under a group. With the identity alone, it has one if any forest is
/// within the budget.
class Encoding {
public:
  /// The group must map roots to roots. It and the problem must outlive this.
  Encoding(const Problem &problem, const Budget &budget, const Group &group);

  const Formula &formula() const { return made; }
  Forest decode(const std::vector<bool> &values) const;

private:
  using Literal = Formula::Literal;
  /// The variables of a tree that stands for its images. One that is 0 is
  /// false.
  struct Unknowns {
    uint32_t root = 0, part = 0;
    /// By step, and then by hop: whether the chunk crosses it then.
    std::vector<std::vector<Literal>> crosses;
    /// By step, and then by rank: whether the chunk reaches it then.
    std::vector<std::vector<Literal>> arrives;
  };

  void addRounds();
  void addTree(uint32_t root, uint32_t part);
  void requireOne(const std::vector<Literal> &literals);
  void orderTrees(const Unknowns &first, const Unknowns &second);
  void limitWires(uint32_t step);
  void limitArrivals(uint32_t rank);
  /// The sum is at most `rate` for each round of the step.
  void limit(std::vector<Formula::Weighted> terms, uint32_t step, int64_t rate);
  std::vector<int64_t> sparesOfLastWires() const;

  const Problem &problem;
  const Wiring &wiring;
  Budget budget;
  const Group &group;
  std::vector<double> rates;
  Formula made;
  /// By step, and then by n: whether it has more than n rounds.
  std::vector<std::vector<Literal>> lasts;
  std::vector<Unknowns> trees;
};

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_ROUNDS_H
