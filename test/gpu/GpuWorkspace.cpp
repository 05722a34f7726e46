#include "test/gpu/GpuWorkspace.h"

#include "format/Text.h"

#include <thread>

namespace ccc::test {

static constexpr size_t kAlignment = 256;

static Address addressOf(const std::byte *pointer) {
  return reinterpret_cast<Address>(pointer);
}

static size_t arenaBytes(const Device &device) {
  return device.info().emulated ? 16 << 20 : 256 << 20;
}

GpuWorkspace::GpuWorkspace(Device &device)
    : device(device),
      arena(must(device.allocate(arenaBytes(device), Device::Use::Ordinary))),
      ownStream(must(device.createStream())),
      event(must(device.createEvent(/*timed=*/false))) {}

std::span<std::byte> GpuWorkspace::memory() const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<std::byte *>(arena.address), arenaBytes(device)};
}

std::shared_ptr<std::byte> GpuWorkspace::allocate(size_t bytes) {
  if (liveBuffers == 0)
    used = 0;
  if (bytes > memory().size() - used)
    throw std::runtime_error(concat("the workspace has no room for ", bytes,
                                    " bytes beside ", used));
  std::byte *start = &memory()[used];
  used += (bytes + kAlignment - 1) / kAlignment * kAlignment;
  ++liveBuffers;
  return {start, [this](std::byte *) { --liveBuffers; }};
}

void GpuWorkspace::upload(std::byte *to, std::span<const std::byte> from) {
  must(device.upload(addressOf(to), from));
}

void GpuWorkspace::download(std::span<std::byte> to, const std::byte *from) {
  synchronize();
  must(device.download(to, addressOf(from)));
}

void GpuWorkspace::synchronize() { must(device.synchronize(stream())); }

bool GpuWorkspace::isIdle() {
  must(device.record(event.get(), stream()));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return must(device.hasHappened(event.get()));
}

Owned GpuWorkspace::capture(const std::function<void()> &body) {
  must(device.beginCapture(stream()));
  body();
  return must(device.endCapture(stream()));
}

void GpuWorkspace::replay(const Owned &graph) {
  must(device.launchGraph(graph.get(), stream()));
}

} // namespace ccc::test
