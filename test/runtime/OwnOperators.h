// Checks of a bundle's operators and of wire types, for any device.

#ifndef CCC_TEST_RUNTIME_OWNOPERATORS_H
#define CCC_TEST_RUNTIME_OWNOPERATORS_H

#include "format/Collective.h"
#include "test/runtime/Fixture.h"

namespace ccc::test {

/// Of examples/operators.mlir and schedules/operators.mlir.
inline constexpr const char *kOperatorBundle =
    CCC_TEST_BUNDLES "/operators.cccb";

using Bytes = std::vector<std::byte>;

/// Throws if there is none.
cccRedOp_t findOperator(Comm &comm, const char *name);

/// The same for the same rank. Every fourth word is an edge of f32 or i32.
Bytes randomBytes(int rank, size_t size);

/// On the workspace's GPU or, without one, on the host.
Bytes allReduced(Comm &comm, Workspace *workspace, const char *op,
                 const Bytes &input);

/// `argmax` and `logsumexp`, in every collective that reduces.
void expectCommutingExamples(Comm &comm, size_t count);
/// `compose`, likewise.
void expectOperandsInOrder(Comm &comm, size_t count);
/// Both wire types give what buffers of that type do, with the same schedule.
void expectNarrowedResults(Comm &comm, Collective collective, size_t count,
                           cccRedOp_t op);

/// The last rank calls `odd`, and the others `usual`.
struct Reducing {
  cccDataType_t type;
  /// Null for a sum.
  const char *op = nullptr;
};
void expectMismatched(Comm &comm, Reducing usual, Reducing odd,
                      const std::string &message);

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_OWNOPERATORS_H
