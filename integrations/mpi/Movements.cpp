// The collectives that only move data. They go by bytes, so ranks need to agree
// on no more than the type signature.

#include "integrations/mpi/Collectives.h"
#include "integrations/mpi/Registry.h"
#include "integrations/mpi/Staging.h"

#include <cstdio>

namespace ccc::mpi {
namespace {

/// This rank sends itself another length than it expects. The others cannot
/// know, so they are in libccc and have to be told.
[[gnu::cold]] int failOnOwnBlock(Communicator &communicator,
                                 const char *function, size_t sent,
                                 size_t expected) {
  std::array<char, 160> reason{};
  std::snprintf(reason.data(), reason.size(),
                "%s: rank %d sends itself %zu bytes but expects %zu", function,
                communicator.rank(), sent, expected);
  return communicator.abandon(MPI_ERR_TRUNCATE, reason.data());
}

/// The buffer of one block, on a rank that also has the buffer of all blocks.
/// `own` is this rank's block of that.
[[gnu::always_inline]] inline std::optional<Buffer>
counterpartOf(const Buffer &own, Side &side, const void *address,
              MPI_Count count, MPI_Datatype type) {
  if (address == MPI_IN_PLACE)
    return own;
  std::optional<Buffer> single = side.even(address, count, type);
  bool isRefused =
      single && single->bytes == own.bytes && isRefusedAlias(*single, own);
  return isRefused ? std::nullopt : single;
}

/// Runs a gather of any kind on a rank that receives. `own` is its block of
/// `all`.
template <typename Callable>
Verdict collect(const char *function, Communicator &communicator,
                const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                const Buffer &all, const Buffer &own, const Callable &call) {
  std::optional<Buffer> in =
      counterpartOf(own, communicator.sent, sendbuf, sendcount, sendtype);
  if (!in)
    return std::nullopt;
  if (in->bytes != own.bytes)
    return failOnOwnBlock(communicator, function, in->bytes, own.bytes);
  return run(communicator, *in, all, call);
}

/// Runs a scatter of either kind at its root. `own` is its block of `all`.
template <typename Callable>
Verdict deal(const char *function, Communicator &communicator,
             const Buffer &all, const Buffer &own, void *recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, const Callable &call) {
  std::optional<Buffer> out =
      counterpartOf(own, communicator.received, recvbuf, recvcount, recvtype);
  if (!out)
    return std::nullopt;
  if (out->bytes != own.bytes)
    return failOnOwnBlock(communicator, function, own.bytes, out->bytes);
  out->isComplete = recvbuf == MPI_IN_PLACE;
  return run(communicator, all, *out, call);
}

} // namespace

Verdict barrier(MPI_Comm comm) {
  Communicator *communicator = findCommunicator(comm);
  if (!communicator)
    return std::nullopt;
  return run(*communicator, {}, {}, [](void *, void *, cccComm_t ours) {
    return cccBarrier(ours, nullptr);
  });
}

Verdict bcast(void *buffer, MPI_Count count, MPI_Datatype datatype, int root,
              MPI_Comm comm) {
  Communicator *communicator = findRooted(comm, root);
  if (!communicator)
    return std::nullopt;
  // MPICH does not look at the type of an empty broadcast.
  std::optional<Buffer> data =
      kIsMpich && count == 0 ? Buffer{}
                             : communicator->sent.even(buffer, count, datatype);
  if (!data)
    return std::nullopt;
  bool isRoot = communicator->rank() == root;
  return run(*communicator, isRoot ? *data : Buffer{},
             isRoot ? Buffer{} : *data,
             [&](void *in, void *out, cccComm_t ours) {
               void *both = isRoot ? in : out;
               return cccBroadcast(both, both, data->bytes, cccUint8, root,
                                   ours, nullptr);
             });
}

Verdict gather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
               void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
               int root, MPI_Comm comm) {
  Communicator *communicator = findRooted(comm, root);
  if (!communicator)
    return std::nullopt;
  bool isRoot = communicator->rank() == root;
  std::optional<Buffer> given =
      isRoot ? communicator->received.even(recvbuf, recvcount, recvtype,
                                           communicator->size())
             : communicator->sent.even(sendbuf, sendcount, sendtype);
  if (!given)
    return std::nullopt;
  Buffer own = isRoot ? given->block(root, recvcount) : *given;
  auto call = [&](void *in, void *out, cccComm_t ours) {
    return cccGather(in, out, own.bytes, cccUint8, root, ours, nullptr);
  };
  if (!isRoot)
    return run(*communicator, own, {}, call);
  return collect("MPI_Gather", *communicator, sendbuf, sendcount, sendtype,
                 *given, own, call);
}

Verdict gatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                void *recvbuf, Integers recvcounts, Integers displs,
                MPI_Datatype recvtype, int root, MPI_Comm comm) {
  Communicator *communicator = findRooted(comm, root);
  if (!communicator)
    return std::nullopt;
  bool isRoot = communicator->rank() == root;
  Side &received = communicator->received;
  std::optional<Buffer> given =
      isRoot ? received.uneven(recvbuf, recvcounts, displs, recvtype)
             : communicator->sent.even(sendbuf, sendcount, sendtype);
  if (!given)
    return std::nullopt;
  Buffer own = isRoot ? given->block(root) : *given;
  auto call = [&](void *in, void *out, cccComm_t ours) {
    return cccGatherv(in, own.bytes, out, received.table.lengths.data(),
                      received.table.offsets.data(), cccUint8, root, ours,
                      nullptr);
  };
  if (!isRoot)
    return run(*communicator, own, {}, call);
  return collect("MPI_Gatherv", *communicator, sendbuf, sendcount, sendtype,
                 *given, own, call);
}

Verdict scatter(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                int root, MPI_Comm comm) {
  Communicator *communicator = findRooted(comm, root);
  if (!communicator)
    return std::nullopt;
  bool isRoot = communicator->rank() == root;
  std::optional<Buffer> given =
      isRoot ? communicator->sent.even(sendbuf, sendcount, sendtype,
                                       communicator->size())
             : communicator->received.even(recvbuf, recvcount, recvtype);
  if (!given)
    return std::nullopt;
  Buffer own = isRoot ? given->block(root, sendcount) : *given;
  auto call = [&](void *in, void *out, cccComm_t ours) {
    return cccScatter(in, out, own.bytes, cccUint8, root, ours, nullptr);
  };
  if (!isRoot)
    return run(*communicator, {}, own, call);
  return deal("MPI_Scatter", *communicator, *given, own, recvbuf, recvcount,
              recvtype, call);
}

Verdict scatterv(const void *sendbuf, Integers sendcounts, Integers displs,
                 MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                 MPI_Datatype recvtype, int root, MPI_Comm comm) {
  Communicator *communicator = findRooted(comm, root);
  if (!communicator)
    return std::nullopt;
  bool isRoot = communicator->rank() == root;
  Side &sent = communicator->sent;
  std::optional<Buffer> given =
      isRoot ? sent.uneven(sendbuf, sendcounts, displs, sendtype)
             : communicator->received.even(recvbuf, recvcount, recvtype);
  if (!given)
    return std::nullopt;
  Buffer own = isRoot ? given->block(root) : *given;
  auto call = [&](void *in, void *out, cccComm_t ours) {
    return cccScatterv(in, sent.table.lengths.data(), sent.table.offsets.data(),
                       out, own.bytes, cccUint8, root, ours, nullptr);
  };
  if (!isRoot)
    return run(*communicator, {}, own, call);
  return deal("MPI_Scatterv", *communicator, *given, own, recvbuf, recvcount,
              recvtype, call);
}

Verdict allgather(const void *sendbuf, MPI_Count sendcount,
                  MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm) {
  Communicator *communicator = findCommunicator(comm);
  if (!communicator)
    return std::nullopt;
  std::optional<Buffer> all = communicator->received.even(
      recvbuf, recvcount, recvtype, communicator->size());
  if (!all)
    return std::nullopt;
  Buffer own = all->block(communicator->rank(), recvcount);
  std::optional<Buffer> single =
      counterpartOf(own, communicator->sent, sendbuf, sendcount, sendtype);
  // Unequal lengths are a mistake that all ranks make alike, and some MPIs
  // tolerate it.
  if (!single || single->bytes != own.bytes)
    return std::nullopt;
  return run(*communicator, *single, *all,
             [&](void *in, void *out, cccComm_t ours) {
               return cccAllGather(in, out, own.bytes, cccUint8, ours, nullptr);
             });
}

Verdict allgatherv(const void *sendbuf, MPI_Count sendcount,
                   MPI_Datatype sendtype, void *recvbuf, Integers recvcounts,
                   Integers displs, MPI_Datatype recvtype, MPI_Comm comm) {
  Communicator *communicator = findCommunicator(comm);
  if (!communicator)
    return std::nullopt;
  std::optional<Buffer> all =
      communicator->received.uneven(recvbuf, recvcounts, displs, recvtype);
  if (!all)
    return std::nullopt;
  Buffer own = all->block(communicator->rank());
  return collect("MPI_Allgatherv", *communicator, sendbuf, sendcount, sendtype,
                 *all, own, [&](void *in, void *out, cccComm_t ours) {
                   return cccAllGatherv(
                       in, own.bytes, out, all->table->lengths.data(),
                       all->table->offsets.data(), cccUint8, ours, nullptr);
                 });
}

Verdict alltoall(const void *sendbuf, MPI_Count sendcount,
                 MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                 MPI_Datatype recvtype, MPI_Comm comm) {
  Communicator *communicator = findCommunicator(comm);
  if (!communicator)
    return std::nullopt;
  int ranks = communicator->size();
  std::optional<Buffer> output =
      communicator->received.even(recvbuf, recvcount, recvtype, ranks);
  bool inPlace = sendbuf == MPI_IN_PLACE;
  std::optional<Buffer> input =
      inPlace ? output
              : communicator->sent.even(sendbuf, sendcount, sendtype, ranks);
  // As for an allgather.
  if (!input || !output || input->bytes != output->bytes ||
      (!inPlace && isRefusedAlias(*input, *output)))
    return std::nullopt;
  size_t bytes = recvcount * output->type->bytes;
  return run(*communicator, *input, *output,
             [&](void *in, void *out, cccComm_t ours) {
               return cccAlltoAll(in, out, bytes, cccUint8, ours, nullptr);
             });
}

Verdict alltoallv(const void *sendbuf, Integers sendcounts, Integers sdispls,
                  MPI_Datatype sendtype, void *recvbuf, Integers recvcounts,
                  Integers rdispls, MPI_Datatype recvtype, MPI_Comm comm) {
  Communicator *communicator = findCommunicator(comm);
  if (!communicator)
    return std::nullopt;
  Side &sent = communicator->sent, &received = communicator->received;
  bool inPlace = sendbuf == MPI_IN_PLACE;
  std::optional<Buffer> output =
      received.uneven(recvbuf, recvcounts, rdispls, recvtype);
  std::optional<Buffer> input =
      inPlace ? sent.uneven(recvbuf, recvcounts, rdispls, recvtype)
              : sent.uneven(sendbuf, sendcounts, sdispls, sendtype);
  if (!input || !output ||
      (sendbuf == recvbuf && sendcounts == recvcounts &&
       isRefusedAlias(*input, *output)))
    return std::nullopt;
  // libccc's alltoallv is never in place.
  input->needsPacking |= inPlace;
  int rank = communicator->rank();
  if (sent.table.lengths[rank] != received.table.lengths[rank])
    return failOnOwnBlock(*communicator, "MPI_Alltoallv",
                          sent.table.lengths[rank],
                          received.table.lengths[rank]);
  return run(*communicator, *input, *output,
             [&](void *in, void *out, cccComm_t ours) {
               return cccAlltoAllv(
                   in, sent.table.lengths.data(), sent.table.offsets.data(),
                   out, received.table.lengths.data(),
                   received.table.offsets.data(), cccUint8, ours, nullptr);
             });
}

} // namespace ccc::mpi
