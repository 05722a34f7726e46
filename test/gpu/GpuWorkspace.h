// A rank's memory and stream on a device.

#ifndef CCC_TEST_GPU_GPUWORKSPACE_H
#define CCC_TEST_GPU_GPUWORKSPACE_H

#include "runtime/device/Device.h"
#include "test/runtime/Workspace.h"

#include <functional>
#include <stdexcept>

namespace ccc::test {

/// The value, or an exception with the error's message.
template <typename T>
T must(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>)
    return std::move(*result);
}

class GpuWorkspace final : public Workspace {
public:
  explicit GpuWorkspace(Device &device);

  cccStream_t stream() const override { return ownStream.get(); }
  std::shared_ptr<std::byte> allocate(size_t bytes) override;
  void upload(std::byte *to, std::span<const std::byte> from) override;
  void download(std::span<std::byte> to, const std::byte *from) override;
  void synchronize() override;

  /// The one allocation that all its buffers lie in.
  std::span<std::byte> memory() const;
  /// Whether the stream has nothing left to do. It waits only a moment.
  bool isIdle();
  /// A GraphExec of what `body` puts on the stream.
  Owned capture(const std::function<void()> &body);
  void replay(const Owned &graph);

  Device &device;

private:
  DeviceMemory arena;
  Owned ownStream, event;
  size_t used = 0, liveBuffers = 0;
};

} // namespace ccc::test

#endif // CCC_TEST_GPU_GPUWORKSPACE_H
