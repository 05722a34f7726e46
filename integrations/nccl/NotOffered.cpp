// The functions of NCCL that ccc does not offer. Each says so.

#include "integrations/nccl/NotOffered.h"

namespace ccc::nccl {

constexpr const char *kOneSided = "one-sided calls";
constexpr const char *kDeviceApi = "the device API";
constexpr const char *kParameters = "access to parameters";

CCC_NOT_OFFERED(atSubmission, ncclPutSignal, kOneSided)
CCC_NOT_OFFERED(atSubmission, ncclSignal, kOneSided)
CCC_NOT_OFFERED(atSubmission, ncclWaitSignal, kOneSided)

CCC_NOT_OFFERED(atBoundary, ncclDevCommCreate, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclDevCommDestroy, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGetLsaDevicePointer, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGetLsaMultimemDevicePointer, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGetMultimemDevicePointer, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGetPeerDevicePointer, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGetCftDeviceLeInfo, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGetMultimemDeviceLeInfo, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGetPeerDeviceLeInfo, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclCftBarrierCreateRequirement, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGinBarrierCreateRequirement, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGinInboxA2ACreateRequirement, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclGinOutboxCreateRequirement, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclLLA2ACreateRequirement, kDeviceApi)
CCC_NOT_OFFERED(atBoundary, ncclLsaBarrierCreateRequirement, kDeviceApi)

CCC_NOT_OFFERED(atBoundary, ncclParamBind, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGet, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetAllParameterKeys, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetParameter, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetStr, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetI8, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetI16, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetI32, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetI64, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetU8, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetU16, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetU32, kParameters)
CCC_NOT_OFFERED(atBoundary, ncclParamGetU64, kParameters)

// These two have no result code, so only ncclGetLastError can tell.

CCC_NCCL_EXPORT(int, ncclLLA2ACalcSlots) {
  atBoundary(__func__, [] { return Status(notOffered(kDeviceApi)); });
  return 0;
}

CCC_NCCL_EXPORT(void, ncclParamDumpAll) {
  atBoundary(__func__, [] { return Status(notOffered(kParameters)); });
}

CCC_NCCL_API(ncclSetEncryption, const EncryptionConfig *config) {
  return atBoundary(__func__, [&] {
    return readStructure(config, "NCCL_ENCRYPTION_CONFIG_INITIALIZER")
        .and_then([](const EncryptionConfig &own) {
          return own.mode == 0 ? Status() : notOffered("encryption");
        });
  });
}

// NCCL_DEBUG is read at each use, so there is nothing to reset.
CCC_NCCL_EXPORT(void, ncclResetDebugInit) {}
CCC_NCCL_EXPORT(void, ncclResetDebugInitInternal) {}

} // namespace ccc::nccl
