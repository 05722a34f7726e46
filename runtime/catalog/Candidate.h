// A schedule, with values for its parameters, in one job.

#ifndef CCC_RUNTIME_CATALOG_CANDIDATE_H
#define CCC_RUNTIME_CATALOG_CANDIDATE_H

#include "runtime/catalog/LoadedBundle.h"

#include <map>

namespace ccc {

class Candidate {
public:
  Candidate(const LoadedBundle &bundle, const Schedule &schedule,
            uint32_t ranks)
      : source(&bundle), entry(&schedule), shape{.ranks = ranks} {}
  /// With these of its parameters changed.
  Candidate with(const std::map<std::string, int64_t> &values) const;

  const LoadedBundle &bundle() const { return *source; }
  const Schedule &schedule() const { return *entry; }
  const Program &program() const { return entry->program; }
  /// Empty if all are the defaults, which is how a bundle's proofs spell those.
  const std::vector<int64_t> &parameters() const { return shape.parameters; }
  bool hasDefaults() const { return parameters().empty(); }
  /// As CCC_SCHEDULE takes it: "tree_allreduce:radix=4".
  std::string name() const;
  /// It has nodes only if the rows depend on them, so that more proofs apply.
  Shape shapeFor(uint32_t root, Tuning tuning = {}) const;

  void placeOn(const std::vector<uint32_t> &nodeOf) { shape.nodeOf = nodeOf; }

  /// Allocates nothing the second time.
  Result<bool> applies(uint32_t root) const;
  Result<bool> prefers(uint32_t root, uint64_t bytes) const;

private:
  const LoadedBundle *source;
  const Schedule *entry;
  /// Kept so that a question need not copy the parameters and the nodes.
  mutable Shape shape;
  mutable std::map<uint32_t, bool> appliesAtRoot;
};

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_CANDIDATE_H
