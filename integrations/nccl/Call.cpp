#include "integrations/nccl/Call.h"

#include <bit>

namespace ccc::nccl {
namespace {

Status checkOperator(int op, cccDataType_t type, const Gpu &gpu) {
  // NCCL lacks the operators that ccc has up to here.
  if (op < 0 || (op > cccAvg && op <= cccLogicalXor))
    return makeError(cccInvalidArgument, "op is ", op,
                     ", which is not a ncclRedOp_t");
  if ((type == cccFloat8e4m3 || type == cccFloat8e5m2) &&
      (gpu.target.starts_with("gfx90") || gpu.target.starts_with("gfx94")))
    return notOffered(concat("fp8 reductions on ", gpu.target,
                             ", where the types may mean the fnuz formats"));
  return {};
}

/// All other fields only tune NCCL's kernels.
Status checkCallConfig(const CallConfig &config) {
  if (config.launchCompletionEvent)
    return notOffered("config->launchCompletionEvent");
  if (config.algSelection && *config.algSelection && config.forceAlgSelection)
    return notOffered(concat("the algorithm '", config.algSelection,
                             "'; CCC_SCHEDULE forces a schedule"));
  return {};
}

/// For a call that ccc will never see.
Status checkEmpty(const Call &call) {
  Status health = call.comm->health();
  if (!health && health.error().code == cccInProgress)
    return makeError(cccInvalidUsage, "the communicator is not ready");
  if (!health)
    return health;
  return ask(call.comm, cccCommCount).and_then([&](int ranks) -> Status {
    if (call.root >= 0 && call.root < ranks)
      return {};
    return makeError(cccInvalidArgument, "root is ", call.root,
                     ", but the communicator has ranks 0 to ", ranks - 1);
  });
}

/// To ccc a null stream means the host for pinned and managed memory too, and
/// any other stream means the GPU. Here only the memory decides.
Result<cccStream_t> chooseStream(const Call &call) {
  // cudaStreamLegacy and hipStreamLegacy.
  auto *const defaultStream = std::bit_cast<cccStream_t>(uintptr_t{1});
  bool hasGpu = call.comm->identity.gpu.exists();
  if (!call.buffer || (!hasGpu && !call.stream))
    return hasGpu ? call.stream : nullptr;
  cccComm_t handle = call.comm->handle();
  cccMemoryKind_t kind = cccMemoryPageable;
  Status status = check(cccCommGetMemoryKind(handle, call.buffer, &kind));
  if (status && call.other &&
      (kind == cccMemoryPinned || kind == cccMemoryManaged))
    status = check(cccCommGetMemoryKind(handle, call.other, &kind));
  return status.map([&]() -> cccStream_t {
    if (kind == cccMemoryPageable)
      return nullptr;
    return call.stream || kind == cccMemoryDevice ? call.stream : defaultStream;
  });
}

} // namespace

Result<cccDataType_t> checkType(int datatype) {
  if (datatype >= 0 && datatype <= cccFloat8e5m2)
    return static_cast<cccDataType_t>(datatype);
  return makeError(cccInvalidArgument, "datatype is ", datatype,
                   ", which is not a ncclDataType_t");
}

Result<Checked> checkCall(const Call &call) {
  Result<cccDataType_t> type = checkType(call.datatype);
  if (!type)
    return tl::unexpected(type.error());
  Status status;
  if (call.op)
    status = checkOperator(*call.op, *type, call.comm->identity.gpu);
  if (status && call.config)
    status = readStructure(call.config, "NCCL_COLLCONFIG_INITIALIZER")
                 .and_then(checkCallConfig);
  if (status && call.isEmpty)
    status = checkEmpty(call);
  if (!status)
    return tl::unexpected(status.error());
  return chooseStream(call).map([&](cccStream_t stream) {
    return Checked{*type, static_cast<cccRedOp_t>(call.op.value_or(0)),
                   call.comm->handle(), stream};
  });
}

} // namespace ccc::nccl
