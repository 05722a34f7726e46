#include "tools/ccc/bench/Rank.h"

#include "format/Text.h"
#include "runtime/include/ccc.h"
#include "tools/ccc/bench/FailurePipe.h"
#include "tools/ccc/bench/Report.h"
#include "tools/ccc/bench/Workload.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

namespace ccc::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Unless the user fixes the numbers of calls, they are chosen to last this
/// long, so that a run is short on any number of ranks and cores.
constexpr double kWarmupSeconds = 0.01;
constexpr double kTimedSeconds = 0.04;
constexpr double kFewestCalls = 2;

using Comm = std::unique_ptr<cccComm, decltype(&cccCommDestroy)>;
using Arena = std::unique_ptr<std::byte, decltype(&std::free)>;

Arena allocateArena(size_t bytes) {
  constexpr size_t kPage = 4096;
  return {static_cast<std::byte *>(
              std::aligned_alloc(kPage, (bytes / kPage + 1) * kPage)),
          std::free};
}

/// While it lives, the library sees none of the settings that choose schedules.
class DefaultSelection {
public:
  DefaultSelection() {
    for (const char *name : {"CCC_BUNDLES", "CCC_SCHEDULE", "CCC_PROTOCOL",
                             "CCC_SLICES", "CCC_CHANNELS"})
      if (const char *value = std::getenv(name)) {
        hidden.emplace_back(name, value);
        unsetenv(name);
      }
  }
  ~DefaultSelection() {
    for (const auto &[name, value] : hidden)
      setenv(name, value.c_str(), /*overwrite=*/1);
  }
  DefaultSelection(const DefaultSelection &) = delete;
  DefaultSelection &operator=(const DefaultSelection &) = delete;

private:
  std::vector<std::pair<const char *, std::string>> hidden;
};

/// Functions return false after they have set `failure`.
class Rank {
public:
  explicit Rank(const Options &options) : options(options) {}

  bool run() { return connect() && allocate() && runCases(); }

  Failure failure;

private:
  /// Of a run of calls, on the slowest rank.
  struct Times {
    double inCalls = 0;
    double overall = 0;
  };

  bool connect();
  bool allocate();
  bool runCases();
  bool measure(const Case &test, bool inPlace, Measurement &measured);
  bool warmUp(Workload &workload, double &secondsPerCall);
  bool timeCalls(Workload &workload, uint64_t calls, Times &times);
  bool readLastCall(Measurement &measured);

  bool fail(Failure cause) {
    failure = std::move(cause);
    return false;
  }
  bool check(cccResult_t result, const Comm &comm) {
    if (result == cccSuccess)
      return true;
    // All ranks have the same settings and make the same calls.
    bool misused = result == cccInvalidUsage;
    return fail({misused ? kExitUsage : kExitFailure,
                 cccGetLastError(comm.get()), misused});
  }

  const Options &options;
  int rank = 0;
  /// For the bench's own barriers and sums, which nothing forced may disturb.
  Comm control{nullptr, cccCommDestroy};
  Comm subject{nullptr, cccCommDestroy};
  Arena input{nullptr, std::free};
  Arena output{nullptr, std::free};
};

bool Rank::connect() {
  cccComm_t made = nullptr;
  if (DefaultSelection unforced;
      !check(cccCommInitFromEnv(&made, nullptr), control))
    return false;
  control.reset(made);
  cccCommUserRank(made, &rank);

  cccUniqueId id{};
  if ((rank == 0 && !check(cccGetUniqueId(&id), control)) ||
      !check(cccBroadcast(&id, &id, sizeof id, cccChar, 0, made, nullptr),
             control))
    return false;
  std::string bundles;
  for (const std::string &path : options.given.bundles)
    bundles += concat(path, ':');
  cccConfig_t config = CCC_CONFIG_INITIALIZER;
  config.bundles = bundles.empty() ? nullptr : bundles.c_str();
  if (!check(
          cccCommInitRankConfig(&made, options.given.ranks, id, rank, &config),
          subject))
    return false;
  subject.reset(made);
  return true;
}

bool Rank::allocate() {
  size_t bytes = options.largestBytes();
  input = allocateArena(bytes);
  output = allocateArena(bytes);
  return (input && output) ||
         fail({kExitFailure,
               concat("rank ", rank, " cannot allocate two buffers of ",
                      counted(bytes, "byte"))});
}

bool Rank::timeCalls(Workload &workload, uint64_t calls, Times &times) {
  if (!check(cccBarrier(control.get(), nullptr), control))
    return false;
  Clock::duration inCalls{0};
  Clock::time_point begin = Clock::now();
  for (uint64_t call = 0; call < calls; ++call) {
    // As an application does. Otherwise the input would stay in the cache of
    // whichever core read it last.
    workload.refill();
    Clock::time_point start = Clock::now();
    cccResult_t result = workload.call(subject.get());
    inCalls += Clock::now() - start;
    if (!check(result, subject))
      return false;
  }
  std::array seconds = {Seconds(inCalls).count(),
                        Seconds(Clock::now() - begin).count()};
  if (!check(cccAllReduce(seconds.data(), seconds.data(), seconds.size(),
                          cccFloat64, cccMax, control.get(), nullptr),
             control))
    return false;
  times = {seconds[0], seconds[1]};
  return true;
}

bool Rank::warmUp(Workload &workload, double &secondsPerCall) {
  int32_t fixed = options.given.warmup;
  if (fixed == 0)
    return true;
  Times times;
  uint64_t calls = fixed > 0 ? fixed : 1;
  // All ranks see the same times, so they stop together.
  for (;; calls *= 4) {
    if (!timeCalls(workload, calls, times))
      return false;
    if (fixed > 0 || times.overall >= kWarmupSeconds)
      break;
  }
  secondsPerCall = times.overall / static_cast<double>(calls);
  return true;
}

bool Rank::readLastCall(Measurement &measured) {
  if (!options.collective)
    return true;
  cccCallInfo_t info{sizeof info};
  if (!check(cccCommGetLastCall(subject.get(), &info), subject))
    return false;
  measured.schedule = info.schedule ? info.schedule : "";
  measured.protocol = info.protocol ? info.protocol : "";
  measured.slices = info.slices;
  measured.channels = info.channels;

  const std::string &forced = options.given.schedule;
  if (forced.empty() ||
      namesSchedule(forced, measured.schedule, options.name()))
    return true;
  return fail({kExitUsage,
               concat("--schedule ", forced, " names no schedule for ",
                      options.name(), ", which ran ",
                      measured.schedule.empty() ? "none" : measured.schedule,
                      "; `ccc inspect` lists the schedules"),
               /*shared=*/true});
}

bool Rank::measure(const Case &test, bool inPlace, Measurement &measured) {
  Workload workload(options, test, rank, input.get(),
                    inPlace ? input.get() : output.get());
  // The first call plans, proves and connects, so it is checked but not timed.
  Times times;
  if (!timeCalls(workload, 1, times) || !readLastCall(measured))
    return false;
  uint64_t wrongAtFirst = workload.countWrong();

  double secondsPerCall = times.overall;
  if (!warmUp(workload, secondsPerCall))
    return false;
  measured.iterations = options.given.iterations;
  if (measured.iterations == 0)
    measured.iterations = static_cast<uint64_t>(
        std::max(kTimedSeconds / std::max(secondsPerCall, 1e-8), kFewestCalls));
  if (!timeCalls(workload, measured.iterations, times))
    return false;
  measured.seconds = times.inCalls / static_cast<double>(measured.iterations);

  uint64_t wrong = std::max(wrongAtFirst, workload.countWrong());
  return check(cccAllReduce(&wrong, &measured.wrong, 1, cccUint64, cccSum,
                            control.get(), nullptr),
               control);
}

bool Rank::runCases() {
  bool printsTable = rank == 0 && !options.given.json;
  std::vector<Outcome> outcomes;
  uint64_t wrong = 0;
  for (const Case &test : options.cases) {
    Outcome &outcome = outcomes.emplace_back(Outcome{test});
    if (!measure(test, /*inPlace=*/false, outcome.outOfPlace) ||
        (options.runsInPlace() &&
         !measure(test, /*inPlace=*/true, outcome.inPlace.emplace())))
      return false;
    wrong += outcome.wrong();
    // Not sooner, so that a schedule that cannot run gives only its error.
    if (printsTable && outcomes.size() == 1)
      printHeader(options);
    if (printsTable)
      printLine(options, outcome);
  }
  if (rank == 0)
    (printsTable ? printFooter : printJson)(options, outcomes);
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    return fail({kExitFailure, "cannot write the results", /*shared=*/true});
  return wrong == 0 || fail({kExitFailure,
                             concat(options.name(), " gave ",
                                    counted(wrong, "wrong element")),
                             /*shared=*/true});
}

} // namespace

int runRank(const Options &options, int failurePipe) {
  Rank rank(options);
  if (rank.run())
    return kExitSuccess;
  // Before the communicators go, which would make the peers fail as well.
  FailurePipe::send(failurePipe, rank.failure);
  // The launcher need only step in if a peer may be left waiting.
  return rank.failure.shared ? kExitSuccess : kExitFailure;
}

} // namespace ccc::bench
