// Runs a test's ranks as processes, over each way that they can be linked.

#ifndef CCC_TEST_ROBUSTNESS_FABRIC_H
#define CCC_TEST_ROBUSTNESS_FABRIC_H

#include "test/runtime/CheckedCall.h"

#include <sys/mman.h>

#include <atomic>

namespace ccc::test {

enum class Fabric : uint8_t { SharedMemory, Tcp, Emulator };

/// A value that forked processes share. It starts as zeros.
template <typename T>
class Shared {
public:
  Shared()
      : value(static_cast<T *>(mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {}
  Shared(const Shared &) = delete;
  ~Shared() { munmap(value, sizeof(T)); }

  T &operator*() const { return *value; }
  T *operator->() const { return value; }

private:
  T *value;
};

/// Counts the processes that have reached a point.
class Gate {
public:
  void arrive() const { ++*count; }
  void await(int arrivals) const {
    ASSERT_TRUE(eventually([&] { return *count >= arrivals; }));
  }
  void meet(int arrivals) const {
    arrive();
    await(arrivals);
  }

private:
  Shared<std::atomic<int>> count;
};

/// When something happened, in whichever process.
class Moment {
public:
  void mark() const { *time = Clock::now(); }
  double secondsAgo() const {
    return std::chrono::duration<double>(Clock::now() - time->load()).count();
  }

private:
  Shared<std::atomic<Clock::time_point>> time;
};

/// A new folder, until it ends.
struct ScratchFolder {
  ScratchFolder();
  ScratchFolder(const ScratchFolder &) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::string path = testing::TempDir() + "ccc-robustness-XXXXXX";
};

Options optionsOn(Fabric fabric, int ranks, Options options = {});
/// Null on the host. A process has one, which lives as long as it does.
Workspace *workspaceOn(Fabric fabric);
/// The ranks meet before `body`.
std::vector<Process> startRanks(Fabric fabric, int ranks,
                                const Options &options, const CommBody &body);
/// `spared` is not waited for, but killed at the end.
void finish(std::vector<Process> processes, int spared = -1);

/// Makes the call, and on a device waits for it too. If it succeeds, it must be
/// right.
cccResult_t complete(Comm &comm, const Case &call);
/// "rank 3 (host n17, pid 4411)", and then `rest`.
testing::Matcher<std::string> names(int rank, const std::string &rest);

class OnFabrics : public testing::TestWithParam<Fabric> {
protected:
  static bool isOnDevice() { return GetParam() == Fabric::Emulator; }
  static std::vector<Process> start(int ranks, const Options &options,
                                    const CommBody &body) {
    return startRanks(GetParam(), ranks, options, body);
  }
};

std::vector<Fabric> allFabrics();
inline std::vector<Fabric> hostFabrics() {
  return {Fabric::SharedMemory, Fabric::Tcp};
}
std::string nameOfFabric(const testing::TestParamInfo<Fabric> &info);

// NOLINTBEGIN(bugprone-macro-parentheses): `suite` is a name.
#define CCC_SUITE_ON(fabrics, suite)                                           \
  using suite = OnFabrics;                                                     \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(fabrics), nameOfFabric)
// NOLINTEND(bugprone-macro-parentheses)

} // namespace ccc::test

#endif // CCC_TEST_ROBUSTNESS_FABRIC_H
