// Runs a test's ranks through the public API, a thread for each.

#ifndef CCC_TEST_RUNTIME_FIXTURE_H
#define CCC_TEST_RUNTIME_FIXTURE_H

#include "format/Text.h"
#include "runtime/include/ccc.h"
#include "test/bootstrap/Ranks.h"
#include "test/runtime/Workspace.h"

#include <functional>
#include <string>
#include <vector>

namespace ccc::test {

/// Whether CCC_TEST_QUICK asks for fewer and smaller cases, as the sanitizer
/// builds do.
bool isQuick();

struct Options {
  std::string schedule;
  std::string bundles;
  /// Bounds a test that hangs.
  double timeout = 60;
  std::string device;
  /// Each rank's node. Empty means one node.
  std::vector<int> nodeOf;
};

cccUniqueId newId();
cccResult_t tryCreate(cccComm_t *comm, int ranks, const cccUniqueId &id,
                      int rank, const Options &options = {});

/// One rank's communicator, which converts to its handle.
class Comm {
public:
  /// Throws if the creation fails.
  Comm(int ranks, const cccUniqueId &id, int rank, const Options &options = {},
       Workspace *workspace = nullptr);
  Comm(const Comm &) = delete;
  Comm &operator=(const Comm &) = delete;
  /// Expects a sound communicator, unless `destroy` was called.
  ~Comm();

  operator cccComm_t() const { return handle; }
  cccResult_t destroy();
  cccCallInfo_t lastCall() const;
  /// Waits for the workspace's stream, and asks for an error.
  testing::AssertionResult finishes() const;
  /// Waits for the job to break, and checks that every way to ask gives this
  /// error. Destroys the communicator.
  void expectBroken(cccResult_t code,
                    const testing::Matcher<std::string> &message);

  const int rank;
  const int ranks;
  /// Null on the host.
  Workspace *const workspace;

private:
  cccComm_t handle = nullptr;
};

using CommBody = std::function<void(Comm &comm)>;
void onRanks(int ranks, const Options &options, const CommBody &body);
inline void onRanks(int ranks, const CommBody &body) {
  onRanks(ranks, {}, body);
}

/// These two read the calling thread's last error.
testing::AssertionResult succeeds(cccResult_t result);
testing::AssertionResult fails(cccResult_t result, cccResult_t code,
                               const testing::Matcher<std::string> &message);

/// Sets a variable while it lives. No rank may be running when it begins or
/// ends.
class ScopedVariable {
public:
  ScopedVariable(const char *name, const std::string &value);
  ScopedVariable(const ScopedVariable &) = delete;
  ScopedVariable &operator=(const ScopedVariable &) = delete;
  ~ScopedVariable();

private:
  const char *name;
};

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_FIXTURE_H
