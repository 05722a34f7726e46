// What only librccl has. RCCL's enums and structures are NCCL's.

#include "integrations/nccl/Call.h"
#include "integrations/nccl/NotOffered.h"

#include <array>
#include <unordered_map>

namespace ccc::nccl {

const Vendor kVendor{"RCCL", 23007, "hip"};

namespace {

/// A buffer's start may lie outside its blocks. Null if all are empty.
const void *firstBlock(const void *buffer, const size_t *counts,
                       const size_t *displacements, int ranks, int datatype) {
  constexpr std::array<size_t, 12> kBytes = {1, 1, 4, 4, 8, 8,
                                             2, 4, 8, 2, 1, 1};
  // What is wrong is refused later.
  if (!buffer || !counts || !displacements || !checkType(datatype))
    return nullptr;
  for (int rank = 0; rank < ranks; ++rank)
    if (counts[rank] != 0)
      return static_cast<const std::byte *>(buffer) +
             displacements[rank] * kBytes[datatype];
  return nullptr;
}

} // namespace

CCC_NCCL_API(ncclAlltoAllv, const void *sendbuff, const size_t *sendcounts,
             const size_t *sdispls, void *recvbuff, const size_t *recvcounts,
             const size_t *rdispls, int datatype, Comm *comm,
             cccStream_t stream) {
  int ranks = 0;
  if (comm && comm->handle())
    cccCommCount(comm->handle(), &ranks);
  const void *sent = firstBlock(sendbuff, sendcounts, sdispls, ranks, datatype);
  const void *received =
      firstBlock(recvbuff, recvcounts, rdispls, ranks, datatype);
  return submit(
      __func__, {sent ? sent : received, received, datatype, comm, stream},
      [&](const Checked &call) {
        return cccAlltoAllv(sendbuff, sendcounts, sdispls, recvbuff, recvcounts,
                            rdispls, call.type, call.comm, call.stream);
      });
}

// The spellings from before NCCL had the call.

CCC_NCCL_API(ncclAllToAllv, const void *sendbuff, const size_t *sendcounts,
             const size_t *sdispls, void *recvbuff, const size_t *recvcounts,
             const size_t *rdispls, int datatype, Comm *comm,
             cccStream_t stream) {
  return pncclAlltoAllv(sendbuff, sendcounts, sdispls, recvbuff, recvcounts,
                        rdispls, datatype, comm, stream);
}

extern "C" cccResult_t pncclAlltoAll(const void *, void *, size_t, int, Comm *,
                                     cccStream_t);

CCC_NCCL_API(ncclAllToAll, const void *sendbuff, void *recvbuff, size_t count,
             int datatype, Comm *comm, cccStream_t stream) {
  return pncclAlltoAll(sendbuff, recvbuff, count, datatype, comm, stream);
}

constexpr const char *kMsccl = "MSCCL's files; CCC_BUNDLES loads schedules";

CCC_NOT_OFFERED(atSubmission, ncclAllReduceWithBias, "an allreduce with a bias")
CCC_NOT_OFFERED(atSubmission, mscclRunAlgo, kMsccl)
CCC_NOT_OFFERED(atBoundary, mscclLoadAlgo, kMsccl)
CCC_NOT_OFFERED(atBoundary, mscclUnloadAlgo, kMsccl)

} // namespace ccc::nccl

// RCCL's one C++ function, which PyTorch binds. Its symbol has these names.
struct ncclComm; // NOLINT(readability-identifier-naming)

[[gnu::visibility("default")]] cccResult_t
ncclCommDump(ncclComm *handle,
             std::unordered_map<std::string, std::string> &map) {
  using namespace ccc;
  auto *comm = reinterpret_cast<nccl::Comm *>(handle);
  return nccl::atBoundary(__func__, [&] {
    return nccl::ask(comm, cccCommCount).map([&](int ranks) {
      map["nRanks"] = concat(ranks);
      map["rank"] = concat(nccl::ask(comm, cccCommUserRank).value());
      map["commHash"] = concat(comm->identity.hash);
      if (Status health = comm->health(); !health)
        map["error"] = health.error().message;
    });
  });
}
