// The functions of ccc.h that communicate.

#include "runtime/comm/Boundary.h"
#include "runtime/comm/Group.h"

using namespace ccc;

namespace {

/// Passes the communicator to `body`, which holds the call back if it is also
/// given a group. `kind` names the function, and is read only for an error.
template <typename Kind, typename Body>
[[gnu::always_inline]] inline cccResult_t submit(Kind kind, cccComm_t comm,
                                                 Body &&body) {
  return atSubmission([&]() -> Status {
    if (!comm) [[unlikely]]
      return tl::unexpected(nullArgument(functionOf(kind), "comm"));
    cccComm::Visit visit(*comm);
    if (!visit.get()) [[unlikely]]
      return tl::unexpected(visit.refusal());
    try {
      return body(*visit.get(), Group::ifOpen());
    } catch (const std::exception &exception) {
      // Peers must not wait for the rest of this call.
      return tl::unexpected(visit.get()->fail(toError(exception)));
    }
  });
}

[[gnu::always_inline]] inline bool
mayBeForDevice(const Communicator &communicator, cccStream_t stream) {
  return stream || communicator.checksPointers();
}

/// Nothing if the caller is to run the call on the host, or hold it for that.
/// `arguments` are for DeviceCalls::route.
template <typename... Arguments>
[[gnu::noinline]] std::optional<Status>
offerToDevice(const char *function, cccComm_t comm, Communicator &communicator,
              Group *group, cccStream_t stream, Arguments... arguments) {
  DeviceCalls *gpu = communicator.gpu();
  if (!gpu) {
    Status status = stream ? tl::unexpected(streamGiven(function, stream))
                           : communicator.refuseDeviceMemory(arguments...);
    return status ? std::nullopt : std::optional(status);
  }
  Result<Route> found = gpu->route(arguments..., stream);
  if (!found)
    return tl::unexpected(found.error());
  if (group)
    return group->hold(comm, communicator, {arguments..., stream, *found});
  Route route = found->orElse(gpu->lastKind());
  DeviceWork &work = communicator.startLoneWork();
  if (Status status = gpu->hold(work, arguments..., stream, route); !status)
    return status;
  if (route.kind == Route::Gpu)
    return communicator.launchLoneWork(function);
  gpu->publish(work);
  return std::nullopt;
}

[[gnu::noinline]] std::optional<Status>
offerCollective(const CallKey &key, CallBuffers buffers, cccComm_t comm,
                Communicator &communicator, Group *group, cccStream_t stream) {
  if (!stream && !group && communicator.gpu() &&
      communicator.repeatsOnHost(key, buffers))
    return std::nullopt;
  return offerToDevice(functionOf(key.collective), comm, communicator, group,
                       stream, key, buffers, nullptr);
}

[[gnu::always_inline]] inline Status
runOrHold(const CallKey &key, const CallBuffers &buffers, cccComm_t comm,
          Communicator &communicator, Group *group, cccStream_t stream) {
  if (mayBeForDevice(communicator, stream)) [[unlikely]]
    if (auto status =
            offerCollective(key, buffers, comm, communicator, group, stream))
      return std::move(*status);
  if (!group) [[likely]]
    return communicator.run(key, buffers);
  return group->hold(comm, communicator, key, buffers);
}

/// For an even collective whose operator is a handle.
[[gnu::noinline]] Status
submitWithMadeOperator(CallKey key, CallBuffers buffers, cccComm_t comm,
                       Communicator &communicator, Group *group,
                       cccStream_t stream) {
  if (Status status = communicator.madeOperators().resolve(key, buffers.factor);
      !status)
    return status;
  return runOrHold(key, buffers, comm, communicator, group, stream);
}

/// The hot path.
cccResult_t submitCollective(const CallKey &key, const void *input,
                             void *output, cccComm_t comm, cccStream_t stream) {
  CallBuffers buffers{static_cast<const std::byte *>(input),
                      static_cast<std::byte *>(output)};
  return submit(key.collective, comm,
                [&](Communicator &communicator, Group *group) -> Status {
                  if (key.op >= MadeOperators::kFirstHandle) [[unlikely]]
                    return submitWithMadeOperator(key, buffers, comm,
                                                  communicator, group, stream);
                  return runOrHold(key, buffers, comm, communicator, group,
                                   stream);
                });
}

cccResult_t submitUneven(CallKey key, const void *input, void *output,
                         const CountTables &tables, cccComm_t comm,
                         cccStream_t stream) {
  CallBuffers buffers{static_cast<const std::byte *>(input),
                      static_cast<std::byte *>(output)};
  return submit(
      key.collective, comm,
      [&](Communicator &communicator, Group *group) -> Status {
        if (key.op >= MadeOperators::kFirstHandle)
          if (Status status =
                  communicator.madeOperators().resolve(key, buffers.factor);
              !status)
            return status;
        completeUneven(key, buffers, tables, communicator.rank(),
                       communicator.ranks());
        if (mayBeForDevice(communicator, stream))
          if (auto status =
                  offerToDevice(functionOf(key.collective), comm, communicator,
                                group, stream, key, buffers, &tables))
            return std::move(*status);
        return group ? group->hold(comm, communicator, key, buffers, tables)
                     : communicator.runUneven(key, buffers, tables);
      });
}

cccResult_t submitTransfer(const TransferArguments &arguments, cccComm_t comm,
                           cccStream_t stream) {
  return submit(arguments.direction, comm,
                [&](Communicator &communicator, Group *group) -> Status {
                  if (mayBeForDevice(communicator, stream)) [[unlikely]]
                    if (auto status = offerToDevice(
                            functionOf(arguments.direction), comm, communicator,
                            group, stream, arguments))
                      return std::move(*status);
                  return group ? group->hold(comm, communicator, arguments)
                               : communicator.runTransfer(arguments);
                });
}

Status checkOnHost(Communicator &communicator,
                   const TransferArguments &arguments) {
  DeviceCalls *gpu = communicator.gpu();
  if (!gpu)
    return communicator.refuseDeviceMemory(arguments);
  if (arguments.count == 0 ||
      gpu->device().classify(arguments.buffer).kind != MemoryKind::Device)
    return {};
  return makeError(cccInvalidArgument, functionOf(arguments),
                   ": the buffer is device memory, and tagged messages are "
                   "only for the host");
}

cccResult_t submitTagged(const TransferArguments &arguments, cccComm_t comm,
                         cccEnvelope_t *envelope) {
  static_assert(static_cast<uint32_t>(CCC_ANY_RANK) == TaggedMessage::kAny &&
                static_cast<uint32_t>(CCC_ANY_TAG) == TaggedMessage::kAny);
  return submit(
      arguments, comm, [&](Communicator &communicator, Group *group) -> Status {
        Result<Transfer> checked = communicator.prepareTransfer(arguments);
        if (!checked)
          return tl::unexpected(checked.error());
        if (communicator.checksPointers())
          if (Status status = checkOnHost(communicator, arguments); !status)
            return status;
        TaggedMessage message{checked->direction,
                              checked->peer,
                              static_cast<uint32_t>(arguments.tag.value_or(0)),
                              static_cast<ElementType>(checked->argumentHash),
                              checked->data,
                              checked->bytes,
                              envelope};
        return group ? group->hold(comm, message)
                     : communicator.runTagged(message);
      });
}

} // namespace

cccResult_t cccAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                         cccDataType_t datatype, cccRedOp_t op, cccComm_t comm,
                         cccStream_t stream) {
  return submitCollective(
      {count, bitsOf(datatype), bitsOf(op), 0, Collective::AllReduce}, sendbuff,
      recvbuff, comm, stream);
}

cccResult_t cccReduce(const void *sendbuff, void *recvbuff, size_t count,
                      cccDataType_t datatype, cccRedOp_t op, int root,
                      cccComm_t comm, cccStream_t stream) {
  return submitCollective(
      {count, bitsOf(datatype), bitsOf(op), root, Collective::Reduce}, sendbuff,
      recvbuff, comm, stream);
}

cccResult_t cccBroadcast(const void *sendbuff, void *recvbuff, size_t count,
                         cccDataType_t datatype, int root, cccComm_t comm,
                         cccStream_t stream) {
  return submitCollective(
      {count, bitsOf(datatype), 0, root, Collective::Broadcast}, sendbuff,
      recvbuff, comm, stream);
}

cccResult_t cccAllGather(const void *sendbuff, void *recvbuff, size_t sendcount,
                         cccDataType_t datatype, cccComm_t comm,
                         cccStream_t stream) {
  return submitCollective(
      {sendcount, bitsOf(datatype), 0, 0, Collective::AllGather}, sendbuff,
      recvbuff, comm, stream);
}

cccResult_t cccReduceScatter(const void *sendbuff, void *recvbuff,
                             size_t recvcount, cccDataType_t datatype,
                             cccRedOp_t op, cccComm_t comm,
                             cccStream_t stream) {
  return submitCollective(
      {recvcount, bitsOf(datatype), bitsOf(op), 0, Collective::ReduceScatter},
      sendbuff, recvbuff, comm, stream);
}

cccResult_t cccAlltoAll(const void *sendbuff, void *recvbuff, size_t count,
                        cccDataType_t datatype, cccComm_t comm,
                        cccStream_t stream) {
  return submitCollective({count, bitsOf(datatype), 0, 0, Collective::AllToAll},
                          sendbuff, recvbuff, comm, stream);
}

cccResult_t cccAlltoAllv(const void *sendbuff, const size_t *sendcounts,
                         const size_t *sdispls, void *recvbuff,
                         const size_t *recvcounts, const size_t *rdispls,
                         cccDataType_t datatype, cccComm_t comm,
                         cccStream_t stream) {
  return submitUneven({0, bitsOf(datatype), 0, 0, Collective::AllToAllV},
                      sendbuff, recvbuff,
                      {sendcounts, sdispls, recvcounts, rdispls}, comm, stream);
}

cccResult_t cccGather(const void *sendbuff, void *recvbuff, size_t count,
                      cccDataType_t datatype, int root, cccComm_t comm,
                      cccStream_t stream) {
  return submitCollective(
      {count, bitsOf(datatype), 0, root, Collective::Gather}, sendbuff,
      recvbuff, comm, stream);
}

cccResult_t cccScatter(const void *sendbuff, void *recvbuff, size_t count,
                       cccDataType_t datatype, int root, cccComm_t comm,
                       cccStream_t stream) {
  return submitCollective(
      {count, bitsOf(datatype), 0, root, Collective::Scatter}, sendbuff,
      recvbuff, comm, stream);
}

cccResult_t cccAllGatherv(const void *sendbuff, size_t sendcount,
                          void *recvbuff, const size_t *recvcounts,
                          const size_t *rdispls, cccDataType_t datatype,
                          cccComm_t comm, cccStream_t stream) {
  return submitUneven(
      {0, bitsOf(datatype), 0, 0, Collective::AllGatherV}, sendbuff, recvbuff,
      {nullptr, nullptr, recvcounts, rdispls, sendcount}, comm, stream);
}

cccResult_t cccReduceScatterv(const void *sendbuff, const size_t *sendcounts,
                              const size_t *sdispls, void *recvbuff,
                              size_t recvcount, cccDataType_t datatype,
                              cccRedOp_t op, cccComm_t comm,
                              cccStream_t stream) {
  return submitUneven(
      {0, bitsOf(datatype), bitsOf(op), 0, Collective::ReduceScatterV},
      sendbuff, recvbuff, {sendcounts, sdispls, nullptr, nullptr, recvcount},
      comm, stream);
}

cccResult_t cccGatherv(const void *sendbuff, size_t sendcount, void *recvbuff,
                       const size_t *recvcounts, const size_t *rdispls,
                       cccDataType_t datatype, int root, cccComm_t comm,
                       cccStream_t stream) {
  return submitUneven(
      {0, bitsOf(datatype), 0, root, Collective::GatherV}, sendbuff, recvbuff,
      {nullptr, nullptr, recvcounts, rdispls, sendcount}, comm, stream);
}

cccResult_t cccScatterv(const void *sendbuff, const size_t *sendcounts,
                        const size_t *sdispls, void *recvbuff, size_t recvcount,
                        cccDataType_t datatype, int root, cccComm_t comm,
                        cccStream_t stream) {
  return submitUneven(
      {0, bitsOf(datatype), 0, root, Collective::ScatterV}, sendbuff, recvbuff,
      {sendcounts, sdispls, nullptr, nullptr, recvcount}, comm, stream);
}

cccResult_t cccBarrier(cccComm_t comm, cccStream_t stream) {
  return submitCollective({.collective = Collective::Barrier}, nullptr, nullptr,
                          comm, stream);
}

cccResult_t cccSend(const void *sendbuff, size_t count, cccDataType_t datatype,
                    int peer, cccComm_t comm, cccStream_t stream) {
  return submitTransfer(
      {Direction::Send, sendbuff, count, bitsOf(datatype), peer}, comm, stream);
}

cccResult_t cccRecv(void *recvbuff, size_t count, cccDataType_t datatype,
                    int peer, cccComm_t comm, cccStream_t stream) {
  return submitTransfer(
      {Direction::Receive, recvbuff, count, bitsOf(datatype), peer}, comm,
      stream);
}

cccResult_t cccSendTagged(const void *sendbuff, size_t count,
                          cccDataType_t datatype, int peer, int tag,
                          cccComm_t comm) {
  return submitTagged(
      {Direction::Send, sendbuff, count, bitsOf(datatype), peer, tag}, comm,
      nullptr);
}

cccResult_t cccRecvTagged(void *recvbuff, size_t count, cccDataType_t datatype,
                          int peer, int tag, cccComm_t comm,
                          cccEnvelope_t *envelope) {
  return submitTagged(
      {Direction::Receive, recvbuff, count, bitsOf(datatype), peer, tag}, comm,
      envelope);
}
