// What each of the bench's ranks does. Rank 0 also prints the results.

#ifndef CCC_TOOLS_CCC_BENCH_RANK_H
#define CCC_TOOLS_CCC_BENCH_RANK_H

#include "tools/ccc/bench/FailurePipe.h"
#include "tools/ccc/bench/GpuSide.h"
#include "tools/ccc/bench/Subject.h"

#include <cstdlib>
#include <utility>

namespace ccc::bench {

using Comm = std::unique_ptr<cccComm, decltype(&cccCommDestroy)>;

/// While it lives, the library sees none of the settings that choose schedules
/// or a device. The process must have one thread that reads the environment.
class DefaultSelection {
public:
  DefaultSelection();
  ~DefaultSelection();
  DefaultSelection(const DefaultSelection &) = delete;
  DefaultSelection &operator=(const DefaultSelection &) = delete;

private:
  std::vector<std::pair<const char *, std::string>> hidden;
};

/// Functions return false after they have set `failure`.
class Rank {
public:
  /// `control` is on the host, for the bench's own barriers and sums, which
  /// nothing forced may disturb. It must outlive the rank.
  Rank(const Options &options, Comm &control, std::unique_ptr<Subject> subject,
       std::optional<GpuSide> gpu = std::nullopt);

  bool run() { return connect() && allocate() && lendBuffers() && runCases(); }
  /// Ends whatever the other ranks are waiting for.
  void leave();

  Failure failure;
  std::vector<Outcome> outcomes;

private:
  using Arena = std::unique_ptr<std::byte, void (*)(void *)>;

  /// Below, a call is one of each of these.
  using Batch = std::span<Workload>;

  /// Of a run of calls, on the slowest rank.
  struct Times {
    double inCalls = 0;
    double overall = 0;
  };

  bool connect();
  bool allocate();
  bool lendBuffers();
  bool runCases();
  bool measure(const Case &test, bool inPlace, Measurement &measured);
  bool warmUp(Batch batch, double &secondsPerCall);
  /// One call of each workload, which can then check the result.
  bool callOnce(Batch batch, Times &times);
  bool timeCalls(Batch batch, uint64_t calls, Times &times);
  bool timeOnHost(Batch batch, uint64_t calls, Times &times);
  bool readLastCall(Measurement &measured);
  double mostCalls() const;

  Status ofControl(cccResult_t result) const;
  Status ofSubject(cccResult_t result) const;
  Status meet() const;
  cccResult_t callAll(Batch batch, const Target &target) const;
  GpuSide::Action callOnGpu(Batch batch) const;
  bool check(const Status &status);
  bool fail(Failure cause);

  const Options &options;
  int rank = 0;
  Spread spread;
  Comm &control;
  /// These outlive the subject, which may have registered their buffers.
  std::optional<GpuSide> gpu;
  Arena input{nullptr, std::free};
  Arena output{nullptr, std::free};
  std::unique_ptr<Subject> subject;
};

/// Joins the job that the environment describes, for a Rank's `control`.
tl::expected<Comm, Failure> joinControl();

/// Joins that job and runs every case on the host. A failure goes to the
/// FailurePipe that `failurePipe` writes to. Returns an exit status for the
/// launcher.
int runRank(const Options &options, int failurePipe);

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_RANK_H
