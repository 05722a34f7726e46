#include "runtime/gpu/Endpoint.h"

#include "runtime/base/Log.h"
#include "runtime/base/System.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/gpu/proxy/Inbox.h"

#include <algorithm>
#include <bit>
#include <thread>
#include <utility>

namespace ccc {
namespace {

using namespace std::chrono_literals;

/// A running kernel sees the abort flag within microseconds.
constexpr std::chrono::nanoseconds kPatienceAfterFailure = 1s;

uint64_t stateBytes(uint32_t blocks) {
  uint64_t bytes = sizeof(kernel::TrackState) + blocks * sizeof(uint64_t);
  return (bytes + kernel::kLineBytes - 1) / kernel::kLineBytes *
         kernel::kLineBytes;
}

/// Where a track's state starts among all of them.
uint64_t stateOffset(const Facts &facts, uint32_t track) {
  if (track == kCollectiveTrack)
    return 0;
  uint32_t channels = std::max(
      facts.channelsForTransfer(PTRDIFF_MAX),
      facts.network ? facts.channelsForRemoteTransfer(PTRDIFF_MAX) : 1);
  return stateBytes(facts.blocks) + (track - 1) * stateBytes(channels);
}

/// What a graph keeps of a launch. It may outlive the communicator.
struct Replay {
  std::shared_ptr<proxy::Inbox> inbox;
  proxy::Orders orders;
};

} // namespace

Result<std::unique_ptr<Endpoint>>
Endpoint::create(Fabric &fabric, const Settings &settings,
                 std::shared_ptr<proxy::Inbox> inbox) {
  std::unique_ptr<Endpoint> endpoint(new Endpoint(fabric));
  endpoint->inbox = std::move(inbox);
  const Facts &facts = fabric.facts();
  Result<Address> memory =
      fabric.take(kernel::kLineBytes +
                  stateOffset(facts, trackOf(facts.ranks, Direction::Send)));
  if (!memory)
    return tl::unexpected(memory.error());
  endpoint->stopped = *memory;
  endpoint->states = *memory + kernel::kLineBytes;
  endpoint->timeoutTicks = static_cast<uint64_t>(
      std::chrono::duration<double>(settings.timeout).count() *
      static_cast<double>(fabric.device().info().ticksPerSecond));
  for (Owned *event : {&endpoint->captured, &endpoint->joining}) {
    Result<Owned> created = fabric.device().createEvent(/*timed=*/false);
    if (!created)
      return tl::unexpected(created.error());
    *event = std::move(*created);
  }
  return endpoint;
}

Endpoint::~Endpoint() {
  std::vector<Owned> &kept = owner.holdings().others;
  kept.insert(kept.end(), {captured, joining});
  for (const WorkBuffer &buffer : workBuffers)
    kept.push_back(buffer.used);
  if (!owner.belongsToThisProcess())
    return;
  // Relaxed: kernels read nothing else on the strength of it.
  std::atomic_ref(owner.mailbox().abort).store(1, std::memory_order_relaxed);
  // A launch that is still pending stops by itself, at its first wait.
  if (!awaitLaunches())
    return;
  owner.holdings().mayRun = false;
  if (!lastCapture)
    return;
  constexpr uint32_t kStopped = 1;
  if (Status status =
          device.upload(stopped, std::as_bytes(std::span(&kStopped, 1)));
      !status)
    log(LogLevel::Warn,
        "cannot disarm the graphs of a communicator: ", status.error().message);
}

kernel::Track Endpoint::track(uint32_t number) const {
  return {.state = states + stateOffset(owner.facts(), number),
          .stopped = stopped,
          .mailbox = owner.mailboxAddress(),
          .timeoutTicks = timeoutTicks};
}

bool Endpoint::awaitLaunches() const {
  if (!owner.belongsToThisProcess())
    return true;
  Clock::time_point lastSound = Clock::now();
  for (auto pause = 20us; !owner.holdings().launchesHaveEnded();
       pause = std::min<decltype(pause)>(2 * pause, 1ms)) {
    if (!owner.job().failed())
      lastSound = Clock::now();
    else if (Clock::now() - lastSound > kPatienceAfterFailure)
      return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

Status Endpoint::keepWithGraph(Stream stream, const Owned &resource) {
  return device.keepWithGraph(stream, resource).map([&](bool kept) {
    if (kept)
      return;
    // Nothing will say when the graph is gone. The holdings then hold
    // themselves, and are never freed.
    owner.holdings().others.push_back(resource);
  });
}

Status Endpoint::beforeLaunch(Stream stream, Capture capture) {
  // Also on the same stream, where it costs the device nothing: a new stream
  // can have the handle of one that was destroyed with work pending.
  if (!capture)
    return owner.holdings().mayRun
               ? device.wait(stream, owner.holdings().launched.get())
               : Status();
  if (capture != lastCapture)
    return keepWithGraph(stream, owner.holdings().holdForGraph());
  return stream == lastCapturedStream ? Status()
                                      : device.wait(stream, captured.get());
}

Status Endpoint::armProxy(const proxy::Orders &orders, Stream stream,
                          Capture capture) {
  if (capture) {
    auto replay = std::make_shared<Replay>(inbox, orders);
    auto post = [](void *pointer) {
      const auto *kept = static_cast<const Replay *>(pointer);
      kept->inbox->post(kept->orders);
    };
    return keepWithGraph(stream, replay).and_then([&] {
      return device.callOnHost(post, replay.get(), stream);
    });
  }
  // A callback delays the kernel, so only a launch that may be behind a replay
  // has one. Acquire: pairs with the decrement in `holdForGraph`.
  Holdings &holdings = owner.holdings();
  if (holdings.graphs.load(std::memory_order_acquire) == 0 &&
      !inbox->holdsAny()) {
    inbox->post(orders);
    return {};
  }
  inbox->hold(orders);
  auto release = [](void *held) {
    static_cast<proxy::Inbox *>(held)->releaseOldest();
  };
  // The holdings keep the inbox until the event, even if no launch follows.
  return device.callOnHost(release, inbox.get(), stream).and_then([&] {
    holdings.mayRun = true;
    return device.record(holdings.launched.get(), stream);
  });
}

Result<Event> Endpoint::afterLaunch(Stream stream, Capture capture) {
  if (capture) {
    lastCapture = capture;
    lastCapturedStream = stream;
  } else {
    owner.holdings().mayRun = true;
  }
  if (Event used = std::exchange(workInUse, nullptr))
    if (Status status = device.record(used, stream); !status)
      return tl::unexpected(status.error());
  Event event = capture ? captured.get() : owner.holdings().launched.get();
  return device.record(event, stream).map([event] { return event; });
}

Status Endpoint::join(Stream stream, Stream other) {
  return device.record(joining.get(), other).and_then([&] {
    return device.wait(stream, joining.get());
  });
}

Result<Endpoint::WorkBuffer *> Endpoint::findWorkBuffer(uint64_t bytes,
                                                        Capture capture) {
  // With HIP, asking about an event spoils a capture on the stream that it was
  // recorded on. Buffers are in the order of their last use.
  for (WorkBuffer &buffer : workBuffers) {
    if (buffer.mayBeRead &&
        (capture || !device.hasHappened(buffer.used.get()).value_or(false)))
      break;
    buffer.mayBeRead = false;
  }
  bytes = std::bit_ceil(bytes);
  auto idle = std::ranges::find_if(workBuffers, [&](const WorkBuffer &each) {
    // Acquire: pairs with the store in `placeWork`'s deleter.
    return each.bytes >= bytes && !each.mayBeRead &&
           !each.inGraph->load(std::memory_order_acquire);
  });
  if (idle != workBuffers.end()) {
    std::rotate(idle, idle + 1, workBuffers.end());
    return &workBuffers.back();
  }
  return owner.take(bytes).and_then([&](Address address) {
    return device.createEvent(/*timed=*/false).map([&](Owned event) {
      workBuffers.push_back({address, bytes, std::move(event), false,
                             std::make_shared<std::atomic<bool>>()});
      return &workBuffers.back();
    });
  });
}

Result<Address> Endpoint::placeWork(std::span<const std::byte> work,
                                    Stream stream, Capture capture) {
  Result<WorkBuffer *> found = findWorkBuffer(work.size(), capture);
  if (!found)
    return tl::unexpected(found.error());
  WorkBuffer &buffer = **found;
  Status status = device.upload(buffer.address, work);
  if (status && capture) {
    // Relaxed: this thread is the one that looks at it.
    buffer.inGraph->store(true, std::memory_order_relaxed);
    auto release = [inGraph = buffer.inGraph](void *) {
      // Release: pairs with the load in `findWorkBuffer`.
      inGraph->store(false, std::memory_order_release);
    };
    status = keepWithGraph(stream, Owned(buffer.inGraph.get(), release));
  } else if (status) {
    workInUse = buffer.used.get();
    buffer.mayBeRead = true;
  }
  return status.map([&] { return buffer.address; });
}

} // namespace ccc
