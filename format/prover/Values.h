// Symbolic values: trees whose leaves are the ranks' input chunks. They are
// hash-consed, so two ids are equal exactly when the bits must be.

#ifndef CCC_FORMAT_PROVER_VALUES_H
#define CCC_FORMAT_PROVER_VALUES_H

#include "format/Rows.h"

#include <cstdint>
#include <span>
#include <vector>

namespace ccc::prover {

/// Leaves come first, and a node comes after its operands.
using ValueId = uint32_t;

class Values {
public:
  Values(uint32_t ranks, uint32_t inputChunks)
      : inputChunks(inputChunks), leaves(ranks * inputChunks) {}

  ValueId leaf(uint32_t rank, uint32_t chunk) const {
    return rank * inputChunks + chunk;
  }
  bool isLeaf(ValueId value) const { return value < leaves; }
  uint32_t rankOf(ValueId leaf) const { return leaf / inputChunks; }
  uint32_t chunkOf(ValueId leaf) const { return leaf % inputChunks; }

  /// What a row makes of its sources: a left fold, the division of an average
  /// if `final`, and one rounding. So (a + b) + c in two rows is not a + b + c
  /// in one. Only the first two operands commute; they may be swapped in place.
  ValueId reduce(std::span<ValueId> operands, bool final);

  bool isFinal(ValueId value) const {
    return !isLeaf(value) && nodes[value - leaves].final;
  }
  std::span<const ValueId> operandsOf(ValueId node) const {
    return nodes[node - leaves].operands.of(operandPool);
  }

  /// Whether each final value takes only leaves, in the order of their ranks.
  bool areFinalsInRankOrder() const;

  ValueId firstNode() const { return leaves; }
  ValueId end() const { return leaves + nodes.size(); }

private:
  struct Node {
    Range operands;
    bool final = false;
  };
  struct Bucket {
    uint32_t hash = 0;
    ValueId node = kNone;
  };

  void grow();

  uint32_t inputChunks;
  uint32_t leaves;
  std::vector<Node> nodes;
  std::vector<ValueId> operandPool;
  /// Open addressing; a node-based map would cost more than the rest of a
  /// proof.
  std::vector<Bucket> buckets;
};

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_VALUES_H
