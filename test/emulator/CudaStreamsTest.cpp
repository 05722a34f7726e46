#include "emulator/engine/Sanitizers.h"
#include "test/emulator/CudaFixture.h"

#include <cstdlib>
#include <future>

// The driver has the first version only.
#undef cuEventElapsedTime
extern "C" decltype(cuEventElapsedTime_v2) cuEventElapsedTime;

namespace ccc::test {
namespace {

using namespace std::chrono_literals;

TEST_F(Cuda, StreamsRunLaterAndInOrder) {
  CUstream other = makeStream(CU_STREAM_NON_BLOCKING);
  CUevent before = record(stream);
  holdUp(stream);
  append(stream, 1);
  append(stream, 2);
  CUevent after = record(stream);
  WORKS(cuStreamWaitEvent, other, after, 0);
  append(other, 3);
  float time = 0;
  GIVES(CUDA_ERROR_NOT_READY, cuEventQuery, after);
  GIVES(CUDA_ERROR_NOT_READY, cuEventElapsedTime, &time, before, after);
  openGate();
  WORKS(cuStreamSynchronize, other);
  EXPECT_EQ(digits, 123U);
  GIVES(1U, cccEmulatorWaitsFor, other);
  GIVES(0U, cccEmulatorWaitsFor, stream);
  WORKS(cuEventElapsedTime, &time, before, after);
  EXPECT_GT(time, 0);
  GIVES(CUDA_ERROR_INVALID_HANDLE, cuEventElapsedTime, &time, before,
        record(stream, CU_EVENT_DISABLE_TIMING));
}

TEST_F(Cuda, OnlyBlockingStreamsTakeTurnsWithTheLegacyOne) {
  CUstream blocking = makeStream(0);
  holdUp(blocking);
  append(blocking, 1);
  append(nullptr, 2);
  append(CU_STREAM_PER_THREAD, 3);
  EXPECT_EQ(launch("post", stream, {&gate, 1}), CUDA_SUCCESS);
  WORKS(cuStreamSynchronize, CU_STREAM_PER_THREAD);
  EXPECT_EQ(digits, 123U);
}

TEST_F(Cuda, FreeingWaitsForTheWholeDevice) {
  CUdeviceptr memory = allocate(8);
  holdUp(stream);
  append(stream, 1);
  WORKS(cuStreamDestroy, stream);
  auto freeing = std::async(std::launch::async, [&] {
    WORKS(cuCtxSetCurrent, context);
    WORKS(cuMemFree, memory);
    return digits;
  });
  EXPECT_EQ(freeing.wait_for(20ms), std::future_status::timeout);
  openGate();
  EXPECT_EQ(freeing.get(), 1U);
}

TEST_F(Cuda, TheDriverHidesNoRaceBetweenStreams) {
  if (!emulator::kUnderTsan)
    GTEST_SKIP() << "only TSan sees races";
  auto race = [&] {
    CUstream other = makeStream(CU_STREAM_NON_BLOCKING);
    holdUp(other);
    append(other, 2);
    append(stream, 1);
    launch("post", stream, {&gate, 1});
    WORKS(cuStreamSynchronize, other);
    std::abort();
  };
  EXPECT_DEATH(race(), "data race");
}

class Capture : public Cuda {
protected:
  void begin(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
    WORKS(cuStreamBeginCapture, stream, mode);
  }
  CUresult end() { return CALL(cuStreamEndCapture, stream, &graph); }

  CUgraphExec instantiate() {
    CUgraphExec executable = nullptr;
    WORKS(cuGraphInstantiateWithFlags, &executable, graph, 0);
    WORKS(cuGraphDestroy, graph);
    return executable;
  }

  CUstream fork() {
    CUstream side = makeStream(CU_STREAM_NON_BLOCKING);
    WORKS(cuStreamWaitEvent, side, record(stream), 0);
    return side;
  }

  CUresult allocateIn(CUstreamCaptureMode mode) {
    CUdeviceptr address = 0;
    WORKS(cuCtxSetCurrent, context);
    WORKS(cuThreadExchangeStreamCaptureMode, &mode);
    CUresult result = CALL(cuMemAlloc, &address, 8);
    WORKS(cuThreadExchangeStreamCaptureMode, &mode);
    return result;
  }

  CUgraph graph = nullptr;
};

TEST_F(Capture, AGraphReplaysItsBranchesSideBySide) {
  begin();
  append(stream, 1);
  CUstream side = fork();
  holdUp(stream);
  append(side, 2);
  EXPECT_EQ(launch("post", side, {&gate, 1}), CUDA_SUCCESS);
  WORKS(cuStreamWaitEvent, stream, record(side), 0);
  append(stream, 3);
  ASSERT_EQ(end(), CUDA_SUCCESS);
  WORKS(cuStreamSynchronize, stream);
  EXPECT_EQ(digits, 0U);

  CUgraphExec executable = instantiate();
  WORKS(cuGraphLaunch, executable, stream);
  WORKS(cuGraphLaunch, executable, side);
  WORKS(cuGraphExecDestroy, executable);
  WORKS(cuStreamSynchronize, side);
  EXPECT_EQ(digits, 123123U);
}

TEST_F(Capture, TheModesDecideWhoMayMakeUnsafeCalls) {
  constexpr auto kGlobal = CU_STREAM_CAPTURE_MODE_GLOBAL;
  constexpr auto kLocal = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  constexpr auto kRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  struct Case {
    CUstreamCaptureMode capture;
    CUstreamCaptureMode caller;
    bool sameThread;
    bool allowed;
  };
  for (Case test :
       {Case{kGlobal, kGlobal, true, false},
        Case{kGlobal, kGlobal, false, false},
        Case{kGlobal, kLocal, true, false}, Case{kGlobal, kLocal, false, true},
        Case{kGlobal, kRelaxed, true, true}, Case{kLocal, kGlobal, true, false},
        Case{kLocal, kGlobal, false, true},
        Case{kRelaxed, kGlobal, true, true}}) {
    begin(test.capture);
    auto where = test.sameThread ? std::launch::deferred : std::launch::async;
    EXPECT_EQ(std::async(where, [&] { return allocateIn(test.caller); }).get(),
              test.allowed ? CUDA_SUCCESS
                           : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_EQ(end(), test.allowed ? CUDA_SUCCESS
                                  : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(graph != nullptr, test.allowed);
  }
}

TEST_F(Capture, SomeCallsInvalidateEvenARelaxedCapture) {
  CUevent outside = record(stream);
  CUstream rival = makeStream(CU_STREAM_NON_BLOCKING);
  auto invalidatedBy = [&](auto call) {
    begin(CU_STREAM_CAPTURE_MODE_RELAXED);
    CUresult result = call();
    EXPECT_EQ(launch("append", stream, {}),
              CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(end(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    return result;
  };
  EXPECT_EQ(invalidatedBy([&] { return CALL(cuStreamSynchronize, stream); }),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_EQ(invalidatedBy([&] { return CALL(cuEventQuery, record(stream)); }),
            CUDA_ERROR_CAPTURED_EVENT);
  EXPECT_EQ(invalidatedBy(
                [&] { return CALL(cuStreamWaitEvent, stream, outside, 0); }),
            CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  EXPECT_EQ(
      invalidatedBy([&] { return CALL(cuStreamEndCapture, fork(), &graph); }),
      CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  WORKS(cuStreamBeginCapture, rival, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_EQ(invalidatedBy([&] {
              return CALL(cuStreamWaitEvent, stream, record(rival), 0);
            }),
            CUDA_ERROR_STREAM_CAPTURE_MERGE);
  stream = makeStream(0);
  EXPECT_EQ(invalidatedBy([&] { return launch("append", nullptr, {}); }),
            CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

TEST_F(Capture, ItMustBeginAndEndProperly) {
  GIVES(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamBeginCapture, nullptr,
        CU_STREAM_CAPTURE_MODE_GLOBAL);
  EXPECT_EQ(end(), CUDA_ERROR_ILLEGAL_STATE);
  begin();
  append(fork(), 1);
  EXPECT_EQ(end(), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  begin();
  EXPECT_EQ(std::async(std::launch::async, [&] { return end(); }).get(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
}

TEST_F(Capture, AUserObjectOutlivesTheLastLaunch) {
  begin();
  holdUp(stream);
  ASSERT_EQ(end(), CUDA_SUCCESS);
  using Promise = std::promise<CUresult>;
  auto *promise = new Promise;
  std::future<CUresult> destroyed = promise->get_future();
  auto destroy = [](void *pointer) {
    std::unique_ptr<Promise> own(static_cast<Promise *>(pointer));
    int devices = 0;
    own->set_value(CALL(cuDeviceGetCount, &devices));
  };
  CUuserObject object = nullptr;
  WORKS(cuUserObjectCreate, &object, promise, destroy, 1,
        CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  WORKS(cuGraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuUserObjectRelease, object, 1);
  CUgraphExec executable = instantiate();
  WORKS(cuGraphLaunch, executable, stream);
  WORKS(cuGraphExecDestroy, executable);
  EXPECT_EQ(destroyed.wait_for(20ms), std::future_status::timeout);
  openGate();
  EXPECT_EQ(destroyed.get(), CUDA_ERROR_NOT_PERMITTED);
}

TEST_F(Capture, AGraphDoesNotKeepItsModule) {
  begin();
  append(stream, 1);
  ASSERT_EQ(end(), CUDA_SUCCESS);
  WORKS(cuModuleUnload, module);
  WORKS(cuGraphLaunch, instantiate(), stream);
  GIVES(CUDA_ERROR_LAUNCH_FAILED, cuStreamSynchronize, stream);
}

} // namespace
} // namespace ccc::test
