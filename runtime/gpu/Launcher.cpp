#include "runtime/gpu/Launcher.h"

#include "runtime/bootstrap/Job.h"

#include <algorithm>
#include <utility>

namespace ccc {
namespace {

template <typename T>
std::span<const std::byte> bytesOf(const T &value) {
  return std::as_bytes(std::span(&value, 1));
}

class ProfilerRange {
public:
  ProfilerRange(Device &device, const char *name) : device(device) {
    device.pushRange(name);
  }
  ProfilerRange(const ProfilerRange &) = delete;
  ~ProfilerRange() { device.popRange(); }

private:
  Device &device;
};

/// The threads that a straight-line kernel needs, or 0 if it cannot be used.
uint32_t straightThreads(const Queue::Entry &entry, const DeviceInfo &device) {
  const kernel::Call &call = entry.call;
  if (!entry.table->straight || entry.general.function || call.tiles != 1 ||
      entry.extents.count != 0 ||
      (call.input | call.output | call.cut.bytes) % kernel::kPackBytes != 0)
    return 0;
  if (entry.table->reduces &&
      !kernel::isStraightReduction(static_cast<ElementType>(call.type),
                                   static_cast<Operator>(call.op)))
    return 0;
  uint64_t packs = std::max<uint64_t>(call.cut.part / kernel::kPackBytes, 1);
  uint64_t threads =
      (packs + device.warpSize - 1) / device.warpSize * device.warpSize;
  return threads <= device.threads ? threads : 0;
}

} // namespace

void Queue::add(Endpoint &rank, Stream stream, Entry entry) {
  endpoint = &rank;
  entry.order = sizeOf(entries);
  entries.push_back(entry);
  addStream(stream);
  if (entry.table->routes)
    addOrder(entry);
}

void Queue::addOrder(const Entry &entry) {
  const Grid &grid = entry.table->grid;
  orders.calls.push_back(
      {entry.table->routes, entry.call.argumentHash, entry.call.tiles,
       Geometry(grid, entry.call.cut.bytes),
       Range{sizeOf(orders.blocks), entry.extents.count}, entry.notice});
  if (!entry.notice.empty()) {
    orders.calls.back().blocks.count = entry.notice.size() - 1;
    orders.blocks.resize(orders.calls.back().blocks.end());
    return;
  }
  for (const kernel::Extent &extent : entry.extents.of(extents))
    orders.blocks.emplace_back(grid, extent.cut.bytes);
}

void Queue::addStream(Stream stream) {
  if (!std::ranges::count(streams, stream))
    streams.push_back(stream);
}

void Queue::clear() {
  entries.clear();
  extents.clear();
  orders.calls.clear();
  orders.blocks.clear();
  streams.clear();
}

Status Launcher::findCapture(Queue &queue) {
  for (Stream stream : queue.streams) {
    Result<Capture> capture =
        queue.endpoint->fabric().device().captureOf(stream);
    if (!capture)
      return tl::unexpected(capture.error());
    if (stream != queue.streams.front() && *capture != queue.capture)
      return makeError(cccInvalidUsage,
                       "the streams of one communicator's calls in a group "
                       "must all be in the same capture, or all in none");
    queue.capture = *capture;
  }
  return {};
}

Status Launcher::prepare(std::span<Queue *const> queues) {
  for (Queue *queue : queues) {
    if (Status status = findCapture(*queue); !status)
      return status;
    std::ranges::sort(queue->entries, {}, [](const Queue::Entry &entry) {
      return std::pair(entry.track, entry.order);
    });
    queue->leader = *std::ranges::find_if(queues, [&](const Queue *other) {
      return other->capture == queue->capture &&
             &other->endpoint->fabric().device() ==
                 &queue->endpoint->fabric().device();
    });
  }
  for (const Queue *queue : queues) {
    if (queue->leader != queue)
      continue;
    gather(queues, queue);
    if (Status status =
            checkResidency().and_then([&] { return checkOperators(); });
        !status)
      return status;
  }
  return {};
}

void Launcher::gather(std::span<Queue *const> queues, const Queue *leader) {
  batch.clear();
  runs.clear();
  for (Queue *queue : queues) {
    if (queue->leader != leader)
      continue;
    batch.push_back(queue);
    for (const Queue::Entry &entry : queue->entries) {
      // Even a call without lanes needs a block, to be counted.
      if (runs.empty() || runs.back().queue != queue ||
          runs.back().entries.back().track != entry.track)
        runs.push_back({queue, {&entry, size_t{0}}, 1});
      Run &run = runs.back();
      run.entries = {run.entries.data(), run.entries.size() + 1};
      run.blocks = std::max(run.blocks, entry.call.laneCount);
    }
  }
}

uint32_t Launcher::countBlocks() const {
  uint32_t blocks = 0;
  for (const Run &run : runs)
    blocks += run.blocks;
  return blocks;
}

Status Launcher::checkResidency() const {
  uint32_t shares = 0, resident = UINT32_MAX;
  for (const Queue *queue : batch) {
    shares += queue->endpoint->fabric().facts().blocks;
    resident = std::min(resident, queue->endpoint->fabric().residentBlocks());
  }
  uint32_t most = std::min(shares, resident);
  if (countBlocks() <= most)
    return {};
  return makeError(cccInvalidUsage, "the calls need ",
                   counted(countBlocks(), "block"), " at once, but only ", most,
                   " can be resident for them on ",
                   batch.front()->endpoint->fabric().device().info().name,
                   "; make the group smaller, or lower CCC_CHANNELS");
}

Status Launcher::checkOperators() const {
  const LoadedOperator *first = nullptr;
  for (const Queue *queue : batch)
    for (const Queue::Entry &entry : queue->entries) {
      const LoadedOperator *own = entry.general.own;
      if (!first)
        first = own;
      else if (own && own->bundle != first->bundle)
        return makeError(
            cccInvalidUsage, "the operators ", first->name, " and ", own->name,
            " are in different bundles, but a group on a GPU runs "
            "one kernel; compile them together, or split the group");
    }
  return {};
}

Status Launcher::launch(std::span<Queue *const> queues, const char *name) {
  for (const Queue *queue : queues) {
    if (queue->leader != queue)
      continue;
    gather(queues, queue);
    ProfilerRange range(queue->endpoint->fabric().device(), name);
    if (Status status = launchBatch(); !status)
      return status;
  }
  return {};
}

Status Launcher::readyBatch(Stream stream) {
  for (const Queue *queue : batch) {
    Endpoint &endpoint = *queue->endpoint;
    Status status = endpoint.beforeLaunch(stream, queue->capture);
    if (status && !queue->orders.calls.empty())
      status = endpoint.armProxy(queue->orders, stream, queue->capture);
    if (!status)
      return status;
  }
  return {};
}

Status Launcher::launchBatch() {
  const Queue &leader = *batch.front();
  Stream stream = leader.streams.front();
  otherStreams.clear();
  for (const Queue *queue : batch)
    for (Stream other : queue->streams)
      if (other != stream && !std::ranges::count(otherStreams, other))
        otherStreams.push_back(other);

  for (Stream other : otherStreams)
    if (Status status = leader.endpoint->join(stream, other); !status)
      return status;
  if (Status status = readyBatch(stream); !status)
    return status;
  Status launched = launchStraight(stream).and_then([&](bool straight) {
    for (Queue *queue : batch)
      queue->straight = straight;
    return straight ? Status() : launchGeneral(stream);
  });
  if (!launched)
    return launched;

  Result<Event> ended;
  for (const Queue *queue : batch)
    if (ended = queue->endpoint->afterLaunch(stream, leader.capture); !ended)
      return tl::unexpected(ended.error());
  for (Stream other : otherStreams)
    if (Status status = leader.endpoint->fabric().device().wait(other, *ended);
        !status)
      return status;
  return {};
}

/// False if the batch does not qualify.
Result<bool> Launcher::launchStraight(Stream stream) {
  if (runs.size() != 1 || runs.front().entries.size() != 1)
    return false;
  const Endpoint &endpoint = *batch.front()->endpoint;
  const Queue::Entry &entry = runs.front().entries.front();
  Device &device = endpoint.fabric().device();
  uint32_t threads = straightThreads(entry, device.info());
  if (threads == 0)
    return false;
  kernel::StraightLaunch parameter{.track = endpoint.track(entry.track),
                                   .call = entry.call,
                                   .rank = endpoint.fabric().job().rank(),
                                   .linkCount = sizeOf(entry.table->links)};
  std::ranges::copy(entry.table->links, parameter.links.begin());
  return device
      .launch(entry.table->straight, 1, threads, bytesOf(parameter), stream)
      .map([] { return true; });
}

void Launcher::encodeWork() {
  auto put = [&](size_t offset, std::span<const std::byte> bytes) {
    work.resize(std::max(work.size(), offset + bytes.size()));
    std::ranges::copy(bytes, work.data() + offset);
  };
  work.assign(runs.size() * sizeof(kernel::Track), {});
  uint32_t firstBlock = 0;
  for (size_t position = 0; const Run &run : runs) {
    kernel::Track track = run.queue->endpoint->track(run.entries.front().track);
    track.firstBlock = std::exchange(firstBlock, firstBlock + run.blocks);
    track.blocks = run.blocks;
    track.calls = sizeOf(work);
    track.callCount = static_cast<uint32_t>(run.entries.size());
    put(position++ * sizeof track, bytesOf(track));

    work.resize(work.size() + run.entries.size() * sizeof(kernel::Call));
    for (size_t offset = track.calls; const Queue::Entry &entry : run.entries) {
      kernel::Call call = entry.call;
      if (auto extents = entry.extents.of(run.queue->extents);
          !extents.empty()) {
        call.inputExtents = sizeOf(work);
        call.outputExtents = call.inputExtents + extents.size_bytes() / 2;
        put(work.size(), std::as_bytes(extents));
      }
      if (entry.factor) {
        call.divisor = sizeOf(work);
        put(work.size(), bytesOf(*entry.factor));
      }
      if (entry.forwarding) {
        call.divisor = sizeOf(work);
        put(work.size(), bytesOf(*entry.forwarding));
      }
      put(std::exchange(offset, offset + sizeof call), bytesOf(call));
    }
  }
}

Status Launcher::launchGeneral(Stream stream) {
  // Any bundle's kernel runs any rows, but for those that reduce.
  Function function = runs.front().entries.front().table->general;
  NeededKernel required;
  for (const Run &run : runs)
    for (const Queue::Entry &entry : run.entries) {
      if (entry.table->reduces)
        function = entry.table->general;
      if (entry.general.reach() > required.reach())
        required = entry.general;
    }

  encodeWork();
  const Queue &leader = *batch.front();
  kernel::Launch parameter;
  if (work.size() <= parameter.work.size()) {
    std::ranges::copy(work, parameter.work.begin());
  } else {
    auto overflow = leader.endpoint->placeWork(work, stream, leader.capture);
    if (!overflow)
      return tl::unexpected(overflow.error());
    parameter.overflow = *overflow;
  }
  Device &device = leader.endpoint->fabric().device();
  return device.launch(required.function ? required.function : function,
                       countBlocks(), device.info().threads, bytesOf(parameter),
                       stream);
}

} // namespace ccc
