#include "tools/ccc/bench/GpuSide.h"

#include <algorithm>

namespace ccc::bench {

template <typename T>
static Status keep(Result<T> made, T &place) {
  return std::move(made).map([&](T value) { place = std::move(value); });
}

Result<GpuSide> GpuSide::make(std::shared_ptr<Device> device, size_t bytes,
                              bool replays) {
  GpuSide side;
  side.gpu = std::move(device);
  side.replays = replays;
  Device &gpu = *side.gpu;
  auto allocate = [&](DeviceMemory &memory) {
    return keep(gpu.allocate(std::max<size_t>(bytes, 1), Device::Use::Ordinary),
                memory);
  };
  return allocate(side.input)
      .and_then([&] { return allocate(side.output); })
      .and_then([&] { return keep(gpu.createStream(), side.stream); })
      .and_then([&] { return keep(gpu.createEvent(true), side.start); })
      .and_then([&] { return keep(gpu.createEvent(true), side.stop); })
      .map([&] { return std::move(side); });
}

Target GpuSide::target(bool inPlace) const {
  auto pointerTo = [](const DeviceMemory &memory) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte *>(memory.address);
  };
  return {pointerTo(input), pointerTo(inPlace ? input : output), stream.get()};
}

Result<GpuSide::Action> GpuSide::prepare(uint64_t calls, const Action &call) {
  Action repeat = [calls, call] {
    Status status;
    for (uint64_t i = 0; i < calls && status; ++i)
      status = call();
    return status;
  };
  if (!replays)
    return repeat;
  if (Status begun = gpu->beginCapture(stream.get()); !begun)
    return tl::unexpected(begun.error());
  Status captured = repeat();
  Result<Owned> graph = gpu->endCapture(stream.get());
  if (!captured || !graph)
    return tl::unexpected(captured ? graph.error() : captured.error());
  return [this, graph = *graph] {
    return gpu->launchGraph(graph.get(), stream.get());
  };
}

Status GpuSide::runOnce(std::span<const Workload> batch, const Action &call,
                        const Action &meet) {
  Target place = target(batch.front().isInPlace());
  auto forEach = [&](auto copy) {
    Status status;
    for (const Workload &workload : batch)
      if (status)
        status =
            copy(workload, reinterpret_cast<Address>(workload.inputIn(place)),
                 reinterpret_cast<Address>(workload.outputIn(place)));
    return status;
  };
  // The output goes too, so that what a call leaves alone counts as wrong.
  auto upload = [&](const Workload &workload, Address from, Address to) {
    return gpu->upload(to, workload.hostOutput()).and_then([&] {
      return gpu->upload(from, workload.hostInput());
    });
  };
  auto download = [&](const Workload &workload, Address, Address to) {
    return gpu->download(workload.hostOutput(), to);
  };
  return prepare(1, call).and_then([&](const Action &run) {
    return forEach(upload)
        .and_then(meet)
        .and_then(run)
        .and_then([&] { return gpu->synchronize(stream.get()); })
        .and_then([&] { return forEach(download); })
        .and_then(meet);
  });
}

Result<double> GpuSide::time(uint64_t calls, const Action &call,
                             const Action &meet) {
  return prepare(calls, call).and_then([&](const Action &run) {
    // An untimed lead-in lines the streams up, and hides a graph's launch.
    return meet()
        .and_then(replays ? run : call)
        .and_then([&] { return gpu->record(start.get(), stream.get()); })
        .and_then(run)
        .and_then([&] { return gpu->record(stop.get(), stream.get()); })
        .and_then([&] { return gpu->synchronize(stream.get()); })
        .and_then(meet)
        .and_then([&] { return gpu->secondsBetween(start.get(), stop.get()); });
  });
}

} // namespace ccc::bench
