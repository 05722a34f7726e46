#include "format/prover/Values.h"

#include <algorithm>
#include <utility>

namespace ccc::prover {

static uint32_t hashOf(std::span<const ValueId> operands, bool final) {
  uint64_t hash = final ? 1 : 2;
  for (ValueId operand : operands)
    hash = ((hash ^ hash >> 32) + operand) * 0x9e3779b97f4a7c15;
  return hash >> 32;
}

void Values::grow() {
  std::vector<Bucket> old = std::exchange(
      buckets, std::vector<Bucket>(std::max<size_t>(64, 4 * buckets.size())));
  size_t mask = buckets.size() - 1;
  for (Bucket bucket : old) {
    if (bucket.node == kNone)
      continue;
    size_t index = bucket.hash & mask;
    while (buckets[index].node != kNone)
      index = (index + 1) & mask;
    buckets[index] = bucket;
  }
}

ValueId Values::reduce(std::span<ValueId> operands, bool final) {
  if (operands.size() == 1 && !final)
    return operands[0];
  if (operands.size() > 1 && operands[0] > operands[1])
    std::swap(operands[0], operands[1]);
  if (2 * nodes.size() >= buckets.size())
    grow();

  uint32_t hash = hashOf(operands, final);
  size_t mask = buckets.size() - 1;
  size_t index = hash & mask;
  for (; buckets[index].node != kNone; index = (index + 1) & mask) {
    ValueId node = buckets[index].node;
    if (buckets[index].hash == hash && isFinal(node) == final &&
        std::ranges::equal(operandsOf(node), operands))
      return node;
  }
  buckets[index] = {hash, end()};
  nodes.push_back({{static_cast<uint32_t>(operandPool.size()),
                    static_cast<uint32_t>(operands.size())},
                   final});
  operandPool.insert(operandPool.end(), operands.begin(), operands.end());
  return buckets[index].node;
}

bool Values::areFinalsInRankOrder() const {
  return std::ranges::all_of(nodes, [&](const Node &node) {
    std::span<const ValueId> operands = node.operands.of(operandPool);
    // Leaves are numbered by rank, and before all other values.
    return !node.final ||
           (std::ranges::is_sorted(operands) && isLeaf(operands.back()));
  });
}

} // namespace ccc::prover
