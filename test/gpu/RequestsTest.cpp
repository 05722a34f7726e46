// Requests on a communicator that has a GPU.

#include "test/gpu/Cell.h"
#include "test/gpu/TestDriver.h"

#include <latch>

namespace ccc::test {
namespace {

/// A stream that stands still until it is opened, and an event.
class Gate {
public:
  Gate()
      : stream(must(gpu()->createStream())),
        event(must(gpu()->createEvent(false))) {}

  /// The event comes after what `behind` puts on the stream.
  void close(const std::function<void(Stream)> &behind = [](Stream) {}) {
    auto stand = [](void *latch) { static_cast<std::latch *>(latch)->wait(); };
    must(gpu()->callOnHost(stand, &opened, stream.get()));
    behind(stream.get());
    must(gpu()->record(event.get(), stream.get()));
  }
  void open() { opened.count_down(); }
  /// It must not go before this.
  void drain() { must(gpu()->synchronize(stream.get())); }
  cccResult_t start(const Request &request) const {
    return cccRequestStartAfter(request.get(), event.get());
  }

private:
  Owned stream, event;
  std::latch opened{1};
};

TEST(Requests, LaunchAtOnceAndRunOnlyWhileTheirHostCallsDo) {
  onGpu(2, [](GpuComm &comm) {
    Traffic onDevice(comm), onHost(comm, comm.rank, comm.ranks);
    onDevice.call({.count = 100});
    onHost.call({.count = 100});
    if (comm.rank == 1)
      comm.meet();
    Request launch = started([&] { onDevice.call({.count = 100}); });
    EXPECT_TRUE(isDone(launch.get()));
    Request mixed = started([&] {
      onHost.call({.count = 100});
      onDevice.call({.count = 100});
    });
    // It takes its number behind the host call that has not ended.
    onDevice.call({.count = 100, .type = ElementType::I32});
    if (comm.rank == 0) {
      EXPECT_FALSE(isDone(mixed.get()));
      comm.meet();
    }
    EXPECT_TRUE(succeeds(cccRequestWait(mixed.get())));
  });
}

TEST(Requests, ThatPersistAreOneLaunchForEachStart) {
  constexpr int kRounds = 3;
  uint64_t before = counters().launches;
  onGpu(2, [](GpuComm &comm) {
    std::deque<CheckedCall> calls;
    for (const Case &call : mixedCases())
      calls.emplace_back(call, comm);
    calls.emplace_back(Case{.count = 9}, comm.rank, comm.ranks);
    int peer = 1 - comm.rank;
    Message sent(comm.rank, peer, comm.rank, 99, 0, true, &comm.space);
    Message got(peer, comm.rank, comm.rank, 99, 0, false, &comm.space);
    auto body = [&] {
      for (CheckedCall &call : calls)
        call.issue(comm);
      sent.issue(comm);
      got.issue(comm);
    };
    Request request = persistent(body);
    for (int round = 0; round < kRounds; ++round) {
      for (CheckedCall &call : calls)
        call.refill(round);
      if (comm.rank == round)
        inGroup(body);
      else
        EXPECT_TRUE(succeeds(cccRequestStart(request.get())));
      EXPECT_TRUE(succeeds(cccRequestWait(request.get())));
      EXPECT_TRUE(comm.finishes());
      for (const CheckedCall &call : calls)
        EXPECT_TRUE(call.verify()) << "in round " << round;
      EXPECT_TRUE(got.verify());
    }
  });
  EXPECT_EQ(counters().launches - before, isEmulated() ? 2U * kRounds : 0U);
}

TEST(Requests, MayBeStartedBackToBackAndInACapture) {
  onGpu(2, [](GpuComm &comm) {
    Cell cell(comm.space);
    Request request = persistent([&] { cell.sum(comm, comm.space.stream()); });
    auto start = [&] { EXPECT_TRUE(succeeds(cccRequestStart(request.get()))); };
    Owned graph = comm.space.capture(start);
    for (int i = 0; i < 10; ++i)
      start();
    request.reset();
    comm.space.replay(graph);
    EXPECT_EQ(cell.read(), 1 << 11);
  });
}

TEST(Requests, LaunchBehindTheirEvent) {
  std::array<Gate, 2> gates;
  onGpu(2, [&](GpuComm &comm) {
    Gate &gate = gates[comm.rank];
    Cell cell(comm.space), doubled(comm.space);
    doubled.sum(comm, comm.space.stream());
    ASSERT_EQ(doubled.read(), 2);
    Request request = persistent([&] { cell.sum(comm, comm.space.stream()); });
    gate.close([&](Stream side) {
      must(gpu()->copy(cell.address(), doubled.address(), sizeof(int), side));
    });
    EXPECT_TRUE(succeeds(gate.start(request)));
    comm.meet();
    EXPECT_FALSE(comm.space.isIdle());
    comm.meet();
    gate.open();
    EXPECT_EQ(cell.read(), 4);
    gate.drain();
  });
}

TEST(Requests, HoldHostCallsAndLaterOnesUntilTheirEvent) {
  std::array<Gate, 2> gates;
  onGpu(2, [&](GpuComm &comm) {
    Gate &gate = gates[comm.rank];
    int value = 1;
    auto sum = [&] {
      cccAllReduce(&value, &value, 1, cccInt, cccSum, comm, nullptr);
    };
    Request request = persistent(sum);
    gate.close([&](Stream side) {
      auto produce = [](void *at) { *static_cast<int *>(at) = 10; };
      must(gpu()->callOnHost(produce, &value, side));
    });
    EXPECT_TRUE(succeeds(gate.start(request)));
    Request later = started(sum);
    for (int i = 0; i < 2; ++i) {
      EXPECT_FALSE(isDone(request.get()));
      EXPECT_FALSE(isDone(later.get()));
      comm.meet();
    }
    gate.open();
    EXPECT_TRUE(succeeds(cccRequestWait(later.get())));
    EXPECT_TRUE(isDone(request.get()));
    EXPECT_EQ(value, 40);
    gate.drain();
  });
}

TEST(RequestTimeout, NamesAnEventThatNeverHappens) {
  Gate gate;
  onGpu(1, {.timeout = 0.5}, [&](GpuComm &comm) {
    Request request = persistent([&] { cccBarrier(comm, nullptr); });
    gate.close();
    EXPECT_TRUE(succeeds(gate.start(request)));
    auto message = HasSubstr("waits for the event of cccRequestStartAfter");
    EXPECT_TRUE(fails(cccRequestWait(request.get()), cccTimeout, message));
    gate.open();
    gate.drain();
    comm.expectBroken(cccTimeout, message);
  });
}

TEST(Requests, NameTheStartThatDoesNotMatch) {
  onGpu(2, [](GpuComm &comm) {
    CheckedCall usual({.count = 8}, comm), odd({.count = 9}, comm);
    Request request = persistent([&] { usual.issue(comm); });
    for (int i = 0; i < 2; ++i)
      EXPECT_TRUE(succeeds(cccRequestStart(request.get())));
    EXPECT_TRUE(comm.finishes());
    comm.meet();
    // The peer may have broken the communicator already.
    comm.rank == 0 ? cccRequestStart(request.get()) : odd.issue(comm);
    comm.space.synchronize();
    comm.expectBroken(cccInvalidUsage,
                      HasSubstr("allreduce #3 does not match"));
  });
}

TEST(Split, KeepsTheGpuOfItsParent) {
  onGpu(3, [](GpuComm &comm) {
    cccComm_t child = nullptr;
    ASSERT_TRUE(
        succeeds(cccCommSplit(comm, comm.rank == 1, 0, &child, nullptr)));
    comm.meet();
    Cell cell(comm.space);
    cell.sum(child, comm.space.stream());
    cell.sum(comm, comm.space.stream());
    EXPECT_EQ(cell.read(), 5);
    comm.meet();
    EXPECT_TRUE(succeeds(cccCommDestroy(child)));
  });
}

} // namespace
} // namespace ccc::test
