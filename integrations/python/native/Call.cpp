#include "integrations/python/native/Call.h"

namespace ccc::python {
namespace {

cccResult_t dispatch(const Call &call, cccRedOp_t op, cccComm_t comm,
                     cccStream_t stream, cccEnvelope_t *envelope) {
  const void *in = call.input;
  void *out = call.output;
  size_t count = call.count;
  auto type = static_cast<cccDataType_t>(call.datatype);
  int peer = call.peer;
  auto table = [&](size_t index) {
    return call.tables[index].empty() ? nullptr : call.tables[index].data();
  };
  switch (call.function) {
  case Function::AllReduce:
    return cccAllReduce(in, out, count, type, op, comm, stream);
  case Function::Reduce:
    return cccReduce(in, out, count, type, op, peer, comm, stream);
  case Function::Broadcast:
    return cccBroadcast(in, out, count, type, peer, comm, stream);
  case Function::AllGather:
    return cccAllGather(in, out, count, type, comm, stream);
  case Function::ReduceScatter:
    return cccReduceScatter(in, out, count, type, op, comm, stream);
  case Function::AlltoAll:
    return cccAlltoAll(in, out, count, type, comm, stream);
  case Function::Gather:
    return cccGather(in, out, count, type, peer, comm, stream);
  case Function::Scatter:
    return cccScatter(in, out, count, type, peer, comm, stream);
  case Function::Barrier:
    return cccBarrier(comm, stream);
  case Function::AllGatherv:
    return cccAllGatherv(in, count, out, table(2), table(3), type, comm,
                         stream);
  case Function::ReduceScatterv:
    return cccReduceScatterv(in, table(0), table(1), out, count, type, op, comm,
                             stream);
  case Function::Gatherv:
    return cccGatherv(in, count, out, table(2), table(3), type, peer, comm,
                      stream);
  case Function::Scatterv:
    return cccScatterv(in, table(0), table(1), out, count, type, peer, comm,
                       stream);
  case Function::AlltoAllv:
    return cccAlltoAllv(in, table(0), table(1), out, table(2), table(3), type,
                        comm, stream);
  case Function::Send:
    return cccSend(in, count, type, peer, comm, stream);
  case Function::Recv:
    return cccRecv(out, count, type, peer, comm, stream);
  case Function::SendTagged:
    return cccSendTagged(in, count, type, peer, call.tag, comm);
  case Function::RecvTagged:
    return cccRecvTagged(out, count, type, peer, call.tag, comm, envelope);
  case Function::End:
    break;
  }
  return cccInternalError;
}

} // namespace

Status statusOf(cccResult_t result) {
  if (result == cccSuccess)
    return {};
  return tl::unexpected(Error{result, cccGetLastError(nullptr)});
}

Status issue(const Call &call, cccComm_t comm, cccStream_t stream,
             cccEnvelope_t *envelope) {
  if (call.op >= 0)
    return statusOf(dispatch(call, static_cast<cccRedOp_t>(call.op), comm,
                             stream, envelope));
  cccRedOp_t op = cccSum;
  Status status = statusOf(cccRedOpCreatePreMulSum(
      &op, call.factor, static_cast<cccDataType_t>(call.datatype),
      call.op == kPreMulByDevice ? cccScalarDevice : cccScalarHostImmediate,
      comm));
  if (!status)
    return status;
  status = statusOf(dispatch(call, op, comm, stream, envelope));
  cccRedOpDestroy(op, comm);
  return status;
}

} // namespace ccc::python
