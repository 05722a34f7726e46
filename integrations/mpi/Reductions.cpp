// The collectives that reduce. MPI requires all ranks to pass the same datatype
// and operator.

#include "integrations/mpi/Collectives.h"
#include "integrations/mpi/Registry.h"
#include "integrations/mpi/Staging.h"

namespace ccc::mpi {
namespace {

struct Reduction {
  Communicator &communicator;
  const Datatype *type;
  cccDataType_t element;
  cccRedOp_t op;

  size_t elementsIn(MPI_Count count) const {
    return static_cast<size_t>(count) * type->number.parts;
  }

  /// For arguments that Side refuses. MPICH 4.0 would crash on such a count.
  Verdict refuse(MPI_Count count) const {
    if (kIsMpich && count < 0)
      return communicator.raise(MPI_ERR_COUNT, "the count is negative");
    return std::nullopt;
  }
};

/// Empty if the call is to be forwarded.
[[gnu::always_inline]] inline std::optional<Reduction>
acceptReduction(MPI_Datatype handle, MPI_Op mpiOp, MPI_Comm comm) {
  std::optional<ApiOperator> op = operatorOf(mpiOp);
  Communicator *communicator = op ? findCommunicator(comm) : nullptr;
  const Datatype *type =
      communicator ? communicator->sent.describe(handle) : nullptr;
  if (!type || (type->number.operators & op->group) == 0)
    return std::nullopt;
  // One rank's result is its input, which libccc would turn into 0 or 1.
  if (op->group == kLogical && communicator->size() == 1)
    op->op = cccBitOr;
  return Reduction{*communicator, type, type->number.element, op->op};
}

/// Runs a reduce-scatter of `total` elements, of which this rank gets `count`
/// from `start` on.
template <typename Callable>
Verdict scatterSums(const Reduction &reduction, const void *sendbuf,
                    void *recvbuf, MPI_Count total, MPI_Count start,
                    MPI_Count count, const Callable &call) {
  bool inPlace = sendbuf == MPI_IN_PLACE;
  std::optional<Buffer> in =
      Side::even(inPlace ? recvbuf : sendbuf, total, reduction.type);
  std::optional<Buffer> out = Side::even(recvbuf, count, reduction.type);
  if (!in || !out || (!inPlace && isRefusedAlias(*in, *out)))
    return reduction.refuse(count);
  // In place, libccc would overwrite this rank's block of the input. MPI wants
  // the result at the start, and programs expect the rest to stay.
  out->needsPacking = inPlace && start != 0;
  return run(reduction.communicator, *in, *out, call);
}

} // namespace

Verdict allreduce(const void *sendbuf, void *recvbuf, MPI_Count count,
                  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  std::optional<Reduction> call = acceptReduction(datatype, op, comm);
  if (!call)
    return std::nullopt;
  std::optional<Buffer> output = Side::even(recvbuf, count, call->type);
  std::optional<Buffer> input =
      sendbuf == MPI_IN_PLACE ? output : Side::even(sendbuf, count, call->type);
  if (!input || !output)
    return call->refuse(count);
  // This is the one alias that Open MPI refuses on every rank.
  if (sendbuf == recvbuf && (kIsOpenMpi ? count > 1 && recvbuf != MPI_BOTTOM
                                        : isRefusedAlias(*input, *output)))
    return std::nullopt;
  return run(call->communicator, *input, *output,
             [&](void *in, void *out, cccComm_t ours) {
               return cccAllReduce(in, out, call->elementsIn(count),
                                   call->element, call->op, ours, nullptr);
             });
}

Verdict reduce(const void *sendbuf, void *recvbuf, MPI_Count count,
               MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm) {
  std::optional<Reduction> call = acceptReduction(datatype, op, comm);
  if (!call || !call->communicator.hasRank(root))
    return std::nullopt;
  bool isRoot = call->communicator.rank() == root;
  std::optional<Buffer> output =
      isRoot ? Side::even(recvbuf, count, call->type) : Buffer{};
  std::optional<Buffer> input = isRoot && sendbuf == MPI_IN_PLACE
                                    ? output
                                    : Side::even(sendbuf, count, call->type);
  if (!input || !output ||
      (isRoot && sendbuf == recvbuf && isRefusedAlias(*input, *output)))
    return call->refuse(count);
  return run(call->communicator, *input, *output,
             [&](void *in, void *out, cccComm_t ours) {
               return cccReduce(in, out, call->elementsIn(count), call->element,
                                call->op, root, ours, nullptr);
             });
}

Verdict reduceScatterBlock(const void *sendbuf, void *recvbuf,
                           MPI_Count recvcount, MPI_Datatype datatype,
                           MPI_Op op, MPI_Comm comm) {
  std::optional<Reduction> call = acceptReduction(datatype, op, comm);
  MPI_Count total = 0;
  if (!call ||
      __builtin_mul_overflow(recvcount, call->communicator.size(), &total))
    return std::nullopt;
  return scatterSums(
      *call, sendbuf, recvbuf, total, recvcount * call->communicator.rank(),
      recvcount, [&](void *in, void *out, cccComm_t ours) {
        return cccReduceScatter(in, out, call->elementsIn(recvcount),
                                call->element, call->op, ours, nullptr);
      });
}

Verdict reduceScatter(const void *sendbuf, void *recvbuf, Integers recvcounts,
                      MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  std::optional<Reduction> call = acceptReduction(datatype, op, comm);
  if (!call || !recvcounts)
    return std::nullopt;
  int rank = call->communicator.rank();
  Table &elements = call->communicator.sent.table;
  MPI_Count total = 0, start = 0;
  for (int peer = 0; peer < call->communicator.size(); ++peer) {
    if (peer == rank)
      start = total;
    elements.lengths[peer] = call->elementsIn(recvcounts[peer]);
    elements.offsets[peer] = call->elementsIn(total);
    if (recvcounts[peer] < 0 ||
        __builtin_add_overflow(total, recvcounts[peer], &total))
      return std::nullopt;
  }
  return scatterSums(*call, sendbuf, recvbuf, total, start, recvcounts[rank],
                     [&](void *in, void *out, cccComm_t ours) {
                       return cccReduceScatterv(
                           in, elements.lengths.data(), elements.offsets.data(),
                           out, elements.lengths[rank], call->element, call->op,
                           ours, nullptr);
                     });
}

} // namespace ccc::mpi
