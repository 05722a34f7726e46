#include "tools/gpu-targets/Nccl.h"

#include <dlfcn.h>

#include <cstdlib>

namespace ccc::bench {
namespace {

/// These have the signatures and the enum values of ccc's.
struct Functions {
  decltype(&cccGetVersion) getVersion;
  decltype(&cccGetErrorString) getErrorString;
  decltype(&cccGetUniqueId) getUniqueId;
  decltype(&cccCommInitRank) commInitRank;
  decltype(&cccCommAbort) commAbort;
  decltype(&cccCommGetAsyncError) commGetAsyncError;
  decltype(&cccAllReduce) allReduce;
};

/// The communicator is left to the end of the process: destroying one may wait
/// for the other ranks, and subjects are dropped one after another.
class NcclSubject final : public Subject {
public:
  explicit NcclSubject(const Functions &nccl) : nccl(nccl) {}

  cccResult_t makeId(cccUniqueId &id) override { return nccl.getUniqueId(&id); }
  cccResult_t join(const Options &options, const cccUniqueId &id, int rank,
                   const std::string &) override {
    return nccl.commInitRank(&comm, options.given.ranks, id, rank);
  }
  cccResult_t lend(void *, size_t) override { return cccInvalidUsage; }
  cccResult_t call(const Workload &workload, const Target &target) override {
    return nccl.allReduce(workload.inputIn(target), workload.outputIn(target),
                          workload.hostInput().size() / sizeof(float),
                          cccFloat32, cccSum, comm, target.stream);
  }
  cccResult_t describe(Measurement &) override { return cccSuccess; }
  cccResult_t laterError() override {
    cccResult_t error = cccSuccess;
    cccResult_t result = nccl.commGetAsyncError(comm, &error);
    return result == cccSuccess ? error : result;
  }
  std::string explain(cccResult_t result) override {
    return concat("NCCL: ", nccl.getErrorString(result));
  }
  void abort() override {
    if (comm)
      nccl.commAbort(comm);
  }

private:
  Functions nccl;
  cccComm_t comm = nullptr;
};

} // namespace

Result<Nccl> Nccl::load(const std::string &file) {
  setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", /*overwrite=*/0);
  void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return makeError(cccSystemError, dlerror());
  Functions nccl{};
  const char *missing = nullptr;
  auto find = [&]<typename Pointer>(Pointer &function, const char *name) {
    function = reinterpret_cast<Pointer>(dlsym(library, name));
    missing = function ? missing : name;
  };
  find(nccl.getVersion, "ncclGetVersion");
  find(nccl.getErrorString, "ncclGetErrorString");
  find(nccl.getUniqueId, "ncclGetUniqueId");
  find(nccl.commInitRank, "ncclCommInitRank");
  find(nccl.commAbort, "ncclCommAbort");
  find(nccl.commGetAsyncError, "ncclCommGetAsyncError");
  find(nccl.allReduce, "ncclAllReduce");
  if (missing)
    return makeError(cccSystemError, file, " has no ", missing);
  int code = 0;
  nccl.getVersion(&code);
  return Nccl{concat(code / 10000, '.', code / 100 % 100, '.', code % 100),
              code >= 23000,
              [nccl] { return std::make_unique<NcclSubject>(nccl); }};
}

} // namespace ccc::bench
