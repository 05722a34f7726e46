// The MPI functions that libccc-mpi.so replaces.
//
// All ranks must make the same choice between libccc and the MPI underneath, so
// a valid call's choice depends only on what MPI requires to be equal: the
// communicator and, in a reduction, the operator and the datatype. A call that
// MPI forbids is forwarded, for MPI to report.

#include "integrations/mpi/Buffer.h"
#include "integrations/mpi/Datatype.h"
#include "integrations/mpi/Registry.h"

#include <cstring>
#include <optional>

using namespace ccc::mpi;

namespace {

template <typename Function, typename... Arguments>
int forward(Function function, Arguments... arguments) {
  countForwardedCall();
  return function(arguments...);
}

bool isValid(const void *address, int count, MPI_Datatype type) {
  return address != MPI_IN_PLACE && count >= 0 && type != MPI_DATATYPE_NULL;
}

bool isRank(const Communicator &communicator, int rank) {
  return rank >= 0 && rank < communicator.size();
}

struct Reduction {
  Communicator *communicator;
  Datatype type;
  cccDataType_t element;
  cccRedOp_t op;
};

/// Empty if the call is to be forwarded.
[[gnu::always_inline]] inline std::optional<Reduction>
acceptReduction(int count, MPI_Datatype handle, MPI_Op mpiOp, MPI_Comm comm) {
  std::optional<ApiOperator> op = operatorOf(mpiOp);
  if (!op || count < 0 || handle == MPI_DATATYPE_NULL)
    return std::nullopt;
  Communicator *communicator = findCommunicator(comm);
  if (!communicator)
    return std::nullopt;
  Datatype type = describe(handle);
  if ((type.operators & op->group) == 0)
    return std::nullopt;
  return Reduction{communicator, type, type.element, op->op};
}

/// The buffers of an allgather or an alltoall.
struct Exchange {
  Communicator *communicator;
  Buffer in;
  Buffer out;
};

enum class Sends : uint8_t { OneBlock, BlockPerRank };

/// Empty if the call is to be forwarded.
[[gnu::always_inline]] inline std::optional<Exchange>
acceptExchange(Sends sends, const void *sendbuf, int sendcount,
               MPI_Datatype sendtype, void *recvbuf, int recvcount,
               MPI_Datatype recvtype, MPI_Comm comm) {
  Communicator *communicator = findCommunicator(comm);
  if (!communicator || !isValid(recvbuf, recvcount, recvtype))
    return std::nullopt;
  int ranks = communicator->size();
  Buffer out = Buffer::ofBytes(recvbuf, recvcount, describe(recvtype), ranks);
  if (sendbuf == MPI_IN_PLACE)
    return Exchange{
        communicator,
        sends == Sends::OneBlock ? out.block(communicator->rank()) : out, out};
  if (!isValid(sendbuf, sendcount, sendtype))
    return std::nullopt;
  Buffer in = Buffer::ofBytes(sendbuf, sendcount, describe(sendtype),
                              sends == Sends::OneBlock ? 1 : ranks);
  if (in.blockBytes != out.blockBytes)
    return std::nullopt;
  return Exchange{communicator, in, out};
}

} // namespace

extern "C" {

CCC_API int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count,
                          MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  auto call = acceptReduction(count, datatype, op, comm);
  if (!call || recvbuf == MPI_IN_PLACE)
    return forward(PMPI_Allreduce, sendbuf, recvbuf, count, datatype, op, comm);
  const void *source = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
  return run(*call->communicator, Buffer::ofNumbers(source, count, call->type),
             Buffer::ofNumbers(recvbuf, count, call->type),
             [count, type = call->element, op = call->op](void *in, void *out,
                                                          cccComm_t ours) {
               return cccAllReduce(in, out, count, type, op, ours, nullptr);
             });
}

CCC_API int MPI_Reduce(const void *sendbuf, void *recvbuf, int count,
                       MPI_Datatype datatype, MPI_Op op, int root,
                       MPI_Comm comm) {
  auto call = acceptReduction(count, datatype, op, comm);
  bool isRoot = call && call->communicator->rank() == root;
  if (!call || !isRank(*call->communicator, root) ||
      (isRoot ? recvbuf : sendbuf) == MPI_IN_PLACE)
    return forward(PMPI_Reduce, sendbuf, recvbuf, count, datatype, op, root,
                   comm);
  const void *source = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
  return run(*call->communicator, Buffer::ofNumbers(source, count, call->type),
             isRoot ? Buffer::ofNumbers(recvbuf, count, call->type) : Buffer{},
             [count, type = call->element, op = call->op,
              root](void *in, void *out, cccComm_t ours) {
               return cccReduce(in, out, count, type, op, root, ours, nullptr);
             });
}

CCC_API int MPI_Reduce_scatter_block(const void *sendbuf, void *recvbuf,
                                     int recvcount, MPI_Datatype datatype,
                                     MPI_Op op, MPI_Comm comm) {
  auto call = acceptReduction(recvcount, datatype, op, comm);
  if (!call || recvbuf == MPI_IN_PLACE)
    return forward(PMPI_Reduce_scatter_block, sendbuf, recvbuf, recvcount,
                   datatype, op, comm);
  Communicator &communicator = *call->communicator;
  bool inPlace = sendbuf == MPI_IN_PLACE;
  Buffer input = Buffer::ofNumbers(inPlace ? recvbuf : sendbuf, recvcount,
                                   call->type, communicator.size());
  // In place, libccc leaves the result in this rank's block of the input, and
  // MPI wants it in the first.
  Buffer output = inPlace ? input.block(communicator.rank())
                          : Buffer::ofNumbers(recvbuf, recvcount, call->type);
  int code = run(communicator, input, output,
                 [recvcount, type = call->element,
                  op = call->op](void *in, void *out, cccComm_t ours) {
                   return cccReduceScatter(in, out, recvcount, type, op, ours,
                                           nullptr);
                 });
  if (code == MPI_SUCCESS && output.address != recvbuf)
    std::memcpy(recvbuf, output.address, output.blockBytes);
  return code;
}

CCC_API int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root,
                      MPI_Comm comm) {
  Communicator *communicator = findCommunicator(comm);
  if (!communicator || !isValid(buffer, count, datatype) ||
      !isRank(*communicator, root))
    return forward(PMPI_Bcast, buffer, count, datatype, root, comm);
  Buffer data = Buffer::ofBytes(buffer, count, describe(datatype));
  bool isRoot = communicator->rank() == root;
  return run(*communicator, isRoot ? data : Buffer{}, isRoot ? Buffer{} : data,
             [bytes = data.blockBytes, root, isRoot](void *in, void *out,
                                                     cccComm_t ours) {
               void *both = isRoot ? in : out;
               return cccBroadcast(both, both, bytes, cccUint8, root, ours,
                                   nullptr);
             });
}

CCC_API int MPI_Allgather(const void *sendbuf, int sendcount,
                          MPI_Datatype sendtype, void *recvbuf, int recvcount,
                          MPI_Datatype recvtype, MPI_Comm comm) {
  auto call = acceptExchange(Sends::OneBlock, sendbuf, sendcount, sendtype,
                             recvbuf, recvcount, recvtype, comm);
  if (!call)
    return forward(PMPI_Allgather, sendbuf, sendcount, sendtype, recvbuf,
                   recvcount, recvtype, comm);
  return run(
      *call->communicator, call->in, call->out,
      [bytes = call->out.blockBytes](void *in, void *out, cccComm_t ours) {
        return cccAllGather(in, out, bytes, cccUint8, ours, nullptr);
      });
}

CCC_API int MPI_Alltoall(const void *sendbuf, int sendcount,
                         MPI_Datatype sendtype, void *recvbuf, int recvcount,
                         MPI_Datatype recvtype, MPI_Comm comm) {
  auto call = acceptExchange(Sends::BlockPerRank, sendbuf, sendcount, sendtype,
                             recvbuf, recvcount, recvtype, comm);
  if (!call)
    return forward(PMPI_Alltoall, sendbuf, sendcount, sendtype, recvbuf,
                   recvcount, recvtype, comm);
  return run(
      *call->communicator, call->in, call->out,
      [bytes = call->out.blockBytes](void *in, void *out, cccComm_t ours) {
        return cccAlltoAll(in, out, bytes, cccUint8, ours, nullptr);
      });
}

CCC_API int MPI_Comm_free(MPI_Comm *comm) {
  return freeCommunicator(comm, PMPI_Comm_free);
}

CCC_API int MPI_Comm_disconnect(MPI_Comm *comm) {
  return freeCommunicator(comm, PMPI_Comm_disconnect);
}

CCC_API int MPI_Finalize() { return finalize(); }

} // extern "C"
