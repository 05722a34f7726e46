// Runs a test's ranks through NVIDIA's nccl.h. On the emulator, Device.h stands
// in for the application's calls of the driver, and rank r has GPU r.

#ifndef CCC_TEST_NCCL_HARNESS_H
#define CCC_TEST_NCCL_HARNESS_H

#include "runtime/device/Device.h"
#include "test/runtime/Fixture.h"

#include <nccl.h>

#include <span>

#define EXPECT_OK(call)                                                        \
  EXPECT_EQ(call, ncclSuccess) << ncclGetLastError(nullptr)
#define ASSERT_OK(call)                                                        \
  ASSERT_EQ(call, ncclSuccess) << ncclGetLastError(nullptr)

namespace ccc::test {

inline testing::AssertionResult refused(ncclResult_t result, ncclResult_t code,
                                        std::string_view words) {
  std::string_view message = ncclGetLastError(nullptr);
  if (result == code && message.find(words) != std::string_view::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << result << ": " << message;
}

inline ncclUniqueId uniqueId() {
  ncclUniqueId id{};
  EXPECT_OK(ncclGetUniqueId(&id));
  return id;
}

inline ncclResult_t asyncError(ncclComm_t comm) {
  ncclResult_t error = ncclInternalError;
  EXPECT_OK(ncclCommGetAsyncError(comm, &error));
  return error;
}

inline ncclResult_t awaitReady(ncclComm_t comm) {
  eventually([&] { return asyncError(comm) != ncclInProgress; });
  return asyncError(comm);
}

inline ncclConfig_t configThatBlocks(int blocking) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = blocking;
  return config;
}

template <typename Body>
ncclResult_t grouped(Body &&body) {
  EXPECT_OK(ncclGroupStart());
  body();
  return ncclGroupEnd();
}

/// One thread's ranks, which are all of a job.
inline std::vector<ncclComm_t> initAll(int ranks) {
  std::vector<ncclComm_t> comms(ranks);
  EXPECT_OK(ncclCommInitAll(comms.data(), ranks, nullptr));
  return comms;
}

inline void destroyAll(std::span<const ncclComm_t> comms) {
  for (ncclComm_t comm : comms)
    EXPECT_OK(ncclCommDestroy(comm));
}

/// "emulator" or "emulator-hip", as fits the library under test.
extern const char *const kEmulator;

/// Where a rank's buffers lie, and where its calls are put.
class Place {
public:
  /// The host.
  Place() = default;
  /// Makes the GPU current.
  explicit Place(int ordinal)
      : device(Device::open(concat(kEmulator, ':', ordinal)).value()),
        ownStream(device->createStream().value()) {
    EXPECT_TRUE(device->makeCurrent());
  }

  cudaStream_t stream() const {
    return static_cast<cudaStream_t>(ownStream.get());
  }
  void synchronize() const {
    if (device)
      EXPECT_TRUE(device->synchronize(stream()));
  }
  /// It lives as long as the Place. The host can reach the emulator's memory.
  template <typename T>
  std::span<T> allocate(size_t count, T value = {}) {
    void *start = nullptr;
    if (device)
      EXPECT_TRUE(device->makeCurrent());
    EXPECT_OK(ncclMemAlloc(&start, count * sizeof(T)));
    memory.emplace_back(start, [](void *old) { EXPECT_OK(ncclMemFree(old)); });
    std::fill_n(static_cast<T *>(start), count, value);
    return {static_cast<T *>(start), count};
  }

  std::shared_ptr<Device> device;

private:
  Owned ownStream;
  std::vector<Owned> memory;
};

struct Rank : Place {
  Rank(Place place, int ranks, const ncclUniqueId &id, int rank)
      : Place(std::move(place)), rank(rank), ranks(ranks) {
    EXPECT_OK(ncclCommInitRank(&comm, ranks, id, rank));
  }
  Rank(const Rank &) = delete;
  ~Rank() { EXPECT_OK(ncclCommDestroy(comm)); }

  /// Waits for the calls so far.
  void finish() const {
    synchronize();
    EXPECT_OK(asyncError(comm));
  }
  /// The `value` of each rank of `other`, in order.
  std::vector<int> gather(ncclComm_t other, int value) {
    int count = 0;
    EXPECT_OK(ncclCommCount(other, &count));
    std::span own = allocate(1, value), all = allocate(count, -1);
    EXPECT_OK(
        ncclAllGather(own.data(), all.data(), 1, ncclInt, other, stream()));
    synchronize();
    return {all.begin(), all.end()};
  }

  const int rank, ranks;
  ncclComm_t comm = nullptr;
};

enum class Memory { Host, Gpu };

/// `launch` is `inThreads` or `inProcesses`.
inline void onNcclRanks(Memory memory, int ranks,
                        const std::function<void(Rank &)> &body,
                        decltype(&inThreads) launch = inThreads) {
  ncclUniqueId id = uniqueId();
  launch(ranks, [&](int rank) {
    Rank own(memory == Memory::Gpu ? Place(rank) : Place(), ranks, id, rank);
    if (own.comm)
      body(own);
  });
}

/// Each of these checks one part of the interface, wherever the buffers lie.
void checkCollectives(Rank &own);
void checkTransfers(Rank &own);
void checkOperators(Rank &own);
void checkChildren(Rank &own);

} // namespace ccc::test

#endif // CCC_TEST_NCCL_HARNESS_H
