#include "runtime/network/plugin/Plugin.h"

#include "runtime/base/System.h"
#include "runtime/network/BusId.h"
#include "runtime/network/plugin/PluginConnection.h"
#include "runtime/network/plugin/Retirement.h"
#include "runtime/topology/Speeds.h"

#include <fcntl.h>

#include <algorithm>
#include <list>

namespace ccc::net {
namespace {

using namespace plugin;

class PluginTransport final : public Transport {
public:
  explicit PluginTransport(std::shared_ptr<Context> given)
      : context(std::move(given)), guard(*context) {}

  std::string describe() const override {
    return concat(
        "the plugin ", context->name(), " (version ", context->version, ") on ",
        commaSeparated(context->devices(), [](const Device &device) {
          return concat(device.name, " (", device.megabits, " Mbit/s)");
        }));
  }

  uint32_t rails() const override { return context->devices().size(); }

  std::vector<Nic> nics() const override {
    std::vector<Nic> listed;
    for (const Device &device : context->devices())
      listed.push_back({device.name, busIdInPath(device.pciPath),
                        topo::portSpeed(device.megabits)});
    return listed;
  }

  /// aws-ofi-nccl allocates GPU memory in a thread's first `listen` on a
  /// device, and keeps it only while something of that thread's is open there.
  Status warmUp() override {
    for (uint32_t device = 0; device < rails(); ++device) {
      abi::Handle unused{};
      if (Status status = kept.emplace_back(*context, device).listen(unused);
          !status)
        return makeError(cccSystemError, context->devices()[device].name, ": ",
                         status.error().message);
    }
    return {};
  }

  Result<std::unique_ptr<Connection>> connect(Socket socket,
                                              const Path &path) override {
    return openConnection(context, registry, std::move(socket), path);
  }

  Result<std::unique_ptr<Region>> enrol(std::span<std::byte> memory) override {
    return registry.enrol(memory, false, {});
  }

  /// Plugins offer GPU memory if either way works, so one that offers dmabuf
  /// may well fail without it. NCCL too prefers it.
  GpuDirect gpuDirect() const override {
    auto allTake = [&](int kind) {
      return std::ranges::all_of(context->devices(), [&](const Device &device) {
        return (device.memoryKinds & kind) != 0;
      });
    };
    return {.byDmabuf = allTake(abi::kDmabuf),
            .byAddress = allTake(abi::kGpuMemory)};
  }

  Result<std::unique_ptr<Region>>
  enrol(const DeviceMemoryRange &memory) override {
    bool byDmabuf = memory.dmabuf >= 0;
    if (!(byDmabuf ? gpuDirect().byDmabuf : gpuDirect().byAddress))
      return Transport::enrol(memory);
    // Later connections need it too.
    FileDescriptor dmabuf(byDmabuf ? fcntl(memory.dmabuf, F_DUPFD_CLOEXEC, 0)
                                   : -1);
    if (byDmabuf && !dmabuf)
      return makeSystemError("cannot keep a dmabuf");
    // NOLINTNEXTLINE(performance-no-int-to-ptr): plugins take pointers.
    auto *data = reinterpret_cast<std::byte *>(memory.address);
    Memory trial;
    trial.bytes = {data, memory.bytes};
    trial.onDevice = true;
    trial.dmabuf = std::move(dmabuf);
    return tryToRegister(*context, trial).and_then([&] {
      return registry.enrol(trial.bytes, true, std::move(trial.dmabuf));
    });
  }

private:
  std::shared_ptr<Context> context;
  std::list<Rendezvous> kept;
  RetirementGuard guard;
  Registry registry;
};

} // namespace

Result<std::unique_ptr<Transport>> openPlugin(const NetworkSettings &settings) {
  auto context = Context::open(settings.plugin);
  if (!context)
    return tl::unexpected(context.error());
  return std::make_unique<PluginTransport>(std::move(*context));
}

} // namespace ccc::net
