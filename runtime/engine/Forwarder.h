// Runs the first two passes of a plan that forwards; see format/Forwarding.h.
// It belongs to the Execution that runs the third.

#ifndef CCC_RUNTIME_ENGINE_FORWARDER_H
#define CCC_RUNTIME_ENGINE_FORWARDER_H

#include "format/Forwarding.h"
#include "runtime/engine/Execution.h"

#include <memory>
#include <optional>
#include <vector>

namespace ccc {

class Forwarder {
public:
  static Result<std::unique_ptr<Forwarder>>
  bind(const ForwardingPasses &passes, const Proof &proof, LinkTable &links);

  /// Allocates nothing.
  void start(const Invocation &invocation);
  /// The pass that has not ended, or null.
  Execution *running() const { return current; }
  /// While one is running. It never says Progress::Done.
  Progress advance();
  /// After Progress::Mismatch.
  const Mismatch &mismatch() const {
    return wrongLength ? *wrongLength : current->mismatch();
  }

private:
  std::optional<Mismatch> checkArrivals() const;
  void startForwarding();

  std::unique_ptr<Execution> lengthPass, dataPass;
  uint64_t longestForwarded = 0;
  uint32_t ranks = 0;
  std::vector<kernel::Arrival> arrivals;

  Invocation call;
  Execution *current = nullptr;
  /// The table, as each of the two passes reads it.
  std::vector<uint64_t> lengths;
  std::vector<BlockExtent> extents;
  std::optional<Mismatch> wrongLength;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_FORWARDER_H
