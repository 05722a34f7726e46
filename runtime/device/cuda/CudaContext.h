// The context in which ccc works on one NVIDIA GPU.

#ifndef CCC_RUNTIME_DEVICE_CUDA_CUDACONTEXT_H
#define CCC_RUNTIME_DEVICE_CUDA_CUDACONTEXT_H

#include "runtime/device/cuda/CudaApi.h"

#include <atomic>

namespace ccc::device {

class CudaContext {
public:
  using Api = CudaApi;
  /// Whether `enter` pushed.
  using Previous = bool;

  /// The thread's current context if it is on `device`, which the application
  /// must then keep. Otherwise the primary one. Errors start with `name`.
  static Result<std::unique_ptr<CudaContext>>
  acquire(const CudaApi &api, CUdevice device, std::string_view name);
  /// Of the thread's current context.
  static std::optional<CUdevice> currentDevice(const CudaApi &api);

  CudaContext(CudaApi api, CUdevice device)
      : api(std::move(api)), device(device) {}
  CudaContext(const CudaContext &) = delete;
  CudaContext &operator=(const CudaContext &) = delete;
  ~CudaContext();

  Result<Previous> enter(std::string_view name) const;
  void leave(Previous pushed) const;
  Status makeCurrent(std::string_view name);
  /// Whether what was made in it can still be given back. Before CUDA 12 a
  /// reset of the device goes unnoticed.
  bool isAlive() const;
  bool isSameAs(const CudaContext &other) const;
  CUcontext handle() const { return context; }

  const CudaApi api;
  const CUdevice device;

private:
  Status choose(std::string_view name);
  unsigned long long readId() const;

  CUcontext context = nullptr;
  unsigned long long id = 0;
  /// Whether the destructor releases the primary context.
  std::atomic<bool> retained{false};
  DriverLifetime lifetime;
};

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_CUDA_CUDACONTEXT_H
