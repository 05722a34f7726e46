// The functions of nccl.h that communicate, and their operators.

#include "integrations/nccl/Call.h"

namespace ccc::nccl {
namespace {

/// A collective's arguments. The first four are the same in all of them.
struct Arguments {
  const void *sendbuff;
  void *recvbuff;
  size_t count;
  int datatype;
  std::optional<int> op;
  int root;
  Comm *comm;
  cccStream_t stream;
  const CallConfig *config = nullptr;

  /// Which buffers every rank uses.
  enum Used { Both, Send, Receive };

  Call call(Used used) const {
    const void *first = used == Receive ? recvbuff : sendbuff;
    const void *second = used == Both ? recvbuff : nullptr;
    return {count ? first : nullptr,
            second,
            datatype,
            comm,
            stream,
            op,
            count == 0,
            root,
            config};
  }
};

/// For the four kinds of signature that ccc's collectives have.
template <auto Collective>
cccResult_t run(const char *function, Arguments::Used used,
                const Arguments &given) {
  return submit(function, given.call(used), [&](const Checked &call) {
    auto with = [&](auto... middle) {
      return Collective(given.sendbuff, given.recvbuff, given.count, call.type,
                        middle..., call.comm, call.stream);
    };
    using Signature = decltype(Collective);
    if constexpr (std::is_same_v<Signature, decltype(&cccReduce)>)
      return with(call.op, given.root);
    else if constexpr (std::is_same_v<Signature, decltype(&cccAllReduce)>)
      return with(call.op);
    else if constexpr (std::is_same_v<Signature, decltype(&cccBroadcast)>)
      return with(given.root);
    else
      return with();
  });
}

} // namespace

// Each collective has a second form, with a config at the end.
#define CCC_LIST(...) __VA_ARGS__
#define CCC_COLLECTIVE(Name, used, parameters, op, root)                       \
  CCC_NCCL_API(nccl##Name, const void *sendbuff, void *recvbuff, size_t count, \
               CCC_LIST parameters, Comm *comm, cccStream_t stream) {          \
    return run<ccc##Name>(                                                     \
        __func__, Arguments::used,                                             \
        {sendbuff, recvbuff, count, datatype, op, root, comm, stream});        \
  }                                                                            \
  CCC_NCCL_API(nccl##Name##Config, const void *sendbuff, void *recvbuff,       \
               size_t count, CCC_LIST parameters, Comm *comm,                  \
               cccStream_t stream, const CallConfig *config) {                 \
    return run<ccc##Name>(__func__, Arguments::used,                           \
                          {sendbuff, recvbuff, count, datatype, op, root,      \
                           comm, stream, config});                             \
  }

CCC_COLLECTIVE(AllReduce, Both, (int datatype, int op), op, 0)
CCC_COLLECTIVE(ReduceScatter, Both, (int datatype, int op), op, 0)
CCC_COLLECTIVE(Reduce, Send, (int datatype, int op, int root), op, root)
CCC_COLLECTIVE(AllGather, Both, (int datatype), std::nullopt, 0)
CCC_COLLECTIVE(AlltoAll, Both, (int datatype), std::nullopt, 0)
CCC_COLLECTIVE(Broadcast, Receive, (int datatype, int root), std::nullopt, root)
CCC_COLLECTIVE(Gather, Send, (int datatype, int root), std::nullopt, root)
CCC_COLLECTIVE(Scatter, Receive, (int datatype, int root), std::nullopt, root)

#undef CCC_COLLECTIVE
#undef CCC_LIST

CCC_NCCL_API(ncclBcast, void *buff, size_t count, int datatype, int root,
             Comm *comm, cccStream_t stream) {
  return run<cccBroadcast>(
      __func__, Arguments::Receive,
      {buff, buff, count, datatype, std::nullopt, root, comm, stream});
}

CCC_NCCL_API(ncclSend, const void *sendbuff, size_t count, int datatype,
             int peer, Comm *comm, cccStream_t stream) {
  return submit(__func__,
                {count ? sendbuff : nullptr, nullptr, datatype, comm, stream},
                [&](const Checked &call) {
                  return cccSend(sendbuff, count, call.type, peer, call.comm,
                                 call.stream);
                });
}

CCC_NCCL_API(ncclRecv, void *recvbuff, size_t count, int datatype, int peer,
             Comm *comm, cccStream_t stream) {
  return submit(__func__,
                {count ? recvbuff : nullptr, nullptr, datatype, comm, stream},
                [&](const Checked &call) {
                  return cccRecv(recvbuff, count, call.type, peer, call.comm,
                                 call.stream);
                });
}

CCC_NCCL_API(ncclRedOpCreatePreMulSum, cccRedOp_t *op, void *scalar,
             int datatype, int residence, Comm *comm) {
  auto create = [&](cccDataType_t type) -> Status {
    if (residence != cccScalarDevice && residence != cccScalarHostImmediate)
      return makeError(cccInvalidArgument, "residence is ", residence,
                       ", which is not a ncclScalarResidence_t");
    return check(cccRedOpCreatePreMulSum(
        op, scalar, type, static_cast<cccScalarResidence_t>(residence),
        comm->handle()));
  };
  return atBoundary(__func__, [&] {
    return whileUsing(comm,
                      [&] { return checkType(datatype).and_then(create); });
  });
}

CCC_NCCL_API(ncclRedOpDestroy, int op, Comm *comm) {
  return atBoundary(__func__, [&] {
    return whileUsing(comm, [&] {
      // No operator is negative, and the enum cannot be.
      return check(cccRedOpDestroy(
          op < 0 ? cccMaxRedOp : static_cast<cccRedOp_t>(op), comm->handle()));
    });
  });
}

} // namespace ccc::nccl
