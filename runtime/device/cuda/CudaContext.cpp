#include "runtime/device/cuda/CudaContext.h"

namespace ccc::device {

// `retained` is relaxed throughout: it guards no data, and whoever destroys the
// context has synchronised with its other users.

Result<std::unique_ptr<CudaContext>>
CudaContext::acquire(const CudaApi &api, CUdevice device,
                     std::string_view name) {
  auto made = std::make_unique<CudaContext>(api, device);
  return made->choose(name).map([&] {
    made->id = made->readId();
    return std::move(made);
  });
}

std::optional<CUdevice> CudaContext::currentDevice(const CudaApi &api) {
  CUcontext current = nullptr;
  CUdevice device = 0;
  if (api.contextGetCurrent.function(&current) != CUDA_SUCCESS || !current ||
      api.contextGetDevice.function(&device) != CUDA_SUCCESS)
    return std::nullopt;
  return device;
}

Status CudaContext::choose(std::string_view name) {
  RelaxedCapture relaxed(api);
  CUcontext current = nullptr;
  if (currentDevice(api) == device) {
    api.contextGetCurrent.function(&current);
    // Retaining a primary context that nobody uses would create it.
    unsigned flags = 0;
    int isActive = 0;
    api.primaryGetState.function(device, &flags, &isActive);
    if (!isActive) {
      context = current;
      return {};
    }
  }
  Status status = callDriver(api, name, api.primaryRetain, &context, device);
  if (!status)
    return status;
  if (current && current != context) {
    context = current;
    return callDriver(api, name, api.primaryRelease, device);
  }
  retained.store(true, std::memory_order_relaxed);
  return {};
}

CudaContext::~CudaContext() {
  if (!retained.load(std::memory_order_relaxed) || lifetime.isOver())
    return;
  RelaxedCapture relaxed(api);
  api.primaryRelease.function(device);
}

Result<CudaContext::Previous> CudaContext::enter(std::string_view name) const {
  CUcontext current = nullptr;
  if (api.contextGetCurrent.function(&current) == CUDA_SUCCESS &&
      current == context)
    return false;
  return callDriver(api, name, api.contextPush, context).map([] {
    return true;
  });
}

void CudaContext::leave(Previous pushed) const {
  CUcontext popped = nullptr;
  if (pushed)
    api.contextPop.function(&popped);
}

Status CudaContext::makeCurrent(std::string_view name) {
  // The thread keeps the context after this object has gone, so like
  // cudaSetDevice it never releases it.
  retained.store(false, std::memory_order_relaxed);
  return callDriver(api, name, api.contextSetCurrent, context);
}

unsigned long long CudaContext::readId() const {
  unsigned long long now = 0;
  if (!api.contextGetId.function ||
      api.contextGetId.function(context, &now) != CUDA_SUCCESS)
    return 0;
  return now;
}

bool CudaContext::isAlive() const {
  return !lifetime.isOver() && readId() == id;
}

bool CudaContext::isSameAs(const CudaContext &other) const {
  return api.library.handle == other.api.library.handle &&
         context == other.context && id == other.id;
}

} // namespace ccc::device
