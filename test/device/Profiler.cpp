// Stands in for the profilers that listen to NVTX and ROCTX, and prints what it
// hears.

#include <cstdio>

#pragma GCC visibility push(default)
extern "C" int roctxRangePushA(const char *name) {
  return std::printf("push %s, ", name);
}
extern "C" int roctxRangePop() { return std::printf("pop"); }
#pragma GCC visibility pop

#if CCC_HAS_NVTX
#include <nvtx3/nvToolsExt.h>

namespace {

nvtxDomainHandle_t createDomain(const char *name) {
  std::printf("domain %s, ", name);
  return nullptr;
}

int push(nvtxDomainHandle_t, const nvtxEventAttributes_t *range) {
  return roctxRangePushA(range->message.ascii);
}

int pop(nvtxDomainHandle_t) { return roctxRangePop(); }

} // namespace

extern "C" [[gnu::visibility("default")]] int
// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
InitializeInjectionNvtx2(NvtxGetExportTableFunc_t getTable) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks *>(getTable(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
  *table[NVTX_CBID_CORE2_DomainCreateA] = NvtxFunctionPointer(createDomain);
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = NvtxFunctionPointer(push);
  *table[NVTX_CBID_CORE2_DomainRangePop] = NvtxFunctionPointer(pop);
  return 1;
}
#endif
