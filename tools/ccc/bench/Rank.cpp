#include "tools/ccc/bench/Rank.h"

#include "format/Text.h"
#include "runtime/base/Settings.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>

namespace ccc::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Unless the user fixes the numbers of calls, they are chosen to last this
/// long, so that a run is short on any number of ranks and cores.
constexpr double kWarmupSeconds = 0.01;
constexpr double kTimedSeconds = 0.04;
constexpr double kFewestCalls = 2;
/// On a GPU, all the calls of a run may be nodes of one graph.
constexpr double kMostCallsOnGpu = 1000;

Failure toFailure(const Error &error) {
  // All ranks have the same settings and make the same calls.
  bool misused = error.code == cccInvalidUsage;
  return {misused ? kExitUsage : kExitFailure, error.message, misused};
}

uint64_t countWrong(std::span<const Workload> batch) {
  uint64_t wrong = 0;
  for (const Workload &workload : batch)
    wrong += workload.countWrong();
  return wrong;
}

} // namespace

DefaultSelection::DefaultSelection() {
  moveFileSettingsToEnvironment();
  for (const char *name :
       {"CCC_BUNDLES", "CCC_SCHEDULE", "CCC_PROTOCOL", "CCC_SLICES",
        "CCC_CHANNELS", "CCC_SLICE_KIB", "CCC_TUNING_FILE", "CCC_DEVICE"})
    if (const char *value = std::getenv(name)) {
      hidden.emplace_back(name, value);
      unsetenv(name);
    }
}

DefaultSelection::~DefaultSelection() {
  for (const auto &[name, value] : hidden)
    setenv(name, value.c_str(), /*overwrite=*/1);
}

Rank::Rank(const Options &options, Comm &control,
           std::unique_ptr<Subject> subject, std::optional<GpuSide> gpu)
    : options(options), control(control), gpu(std::move(gpu)),
      subject(std::move(subject)) {
  cccCommUserRank(control.get(), &rank);
}

void Rank::leave() {
  control.reset();
  subject->abort();
}

bool Rank::fail(Failure cause) {
  failure = std::move(cause);
  return false;
}

bool Rank::check(const Status &status) {
  return status || fail(toFailure(status.error()));
}

Status Rank::ofControl(cccResult_t result) const {
  if (result == cccSuccess)
    return {};
  return makeError(result, cccGetLastError(control.get()));
}

Status Rank::ofSubject(cccResult_t result) const {
  if (result == cccSuccess)
    return {};
  return makeError(result, subject->explain(result));
}

Status Rank::meet() const {
  return ofControl(cccBarrier(control.get(), nullptr));
}

bool Rank::connect() {
  std::string device = options.given.device;
  if (gpu) {
    device = concat(device.substr(0, device.find(':')), ':',
                    gpu->device().info().ordinal);
    if (!check(gpu->device().makeCurrent()))
      return false;
  }
  cccUniqueId id{};
  if ((rank == 0 && !check(ofSubject(subject->makeId(id)))) ||
      !check(ofControl(cccBroadcast(&id, &id, sizeof id, cccChar, 0,
                                    control.get(), nullptr))) ||
      !check(ofSubject(subject->join(options, id, rank, device))))
    return false;
  return check(ofSubject(subject->locate(spread)));
}

bool Rank::lendBuffers() {
  if (!options.given.registers || options.arenaBytes() == 0)
    return true;
  Target target =
      gpu ? gpu->target(/*inPlace=*/false) : Target{input.get(), output.get()};
  return check(ofSubject(subject->lend(target.input, options.arenaBytes()))) &&
         check(ofSubject(subject->lend(target.output, options.arenaBytes())));
}

bool Rank::allocate() {
  size_t bytes = options.arenaBytes();
  for (Arena *arena : {&input, &output}) {
    constexpr size_t kPage = 4096;
    size_t rounded = (bytes / kPage + 1) * kPage;
    void *memory = nullptr;
    if (gpu || !options.given.registers)
      arena->reset(
          static_cast<std::byte *>(std::aligned_alloc(kPage, rounded)));
    else if (cccHostAlloc(&memory, rounded) == cccSuccess)
      *arena = {static_cast<std::byte *>(memory),
                [](void *shared) { cccHostFree(shared); }};
  }
  return (input && output) ||
         fail({kExitFailure,
               concat("rank ", rank, " cannot allocate two buffers of ",
                      counted(bytes, "byte"))});
}

cccResult_t Rank::callAll(Batch batch, const Target &target) const {
  if (options.given.grouped)
    cccGroupStart();
  cccResult_t result = cccSuccess;
  for (const Workload &workload : batch)
    if (result == cccSuccess)
      result = subject->call(workload, target);
  return options.given.grouped ? cccGroupEnd() : result;
}

bool Rank::timeOnHost(Batch batch, uint64_t calls, Times &times) {
  if (!check(meet()))
    return false;
  Target target{input.get(),
                (batch.front().isInPlace() ? input : output).get()};
  Clock::duration inCalls{0};
  Clock::time_point begin = Clock::now();
  for (uint64_t call = 0; call < calls; ++call) {
    // As an application does. Otherwise the input would stay in the cache of
    // whichever core read it last.
    std::ranges::for_each(batch, &Workload::refill);
    Clock::time_point start = Clock::now();
    cccResult_t result = callAll(batch, target);
    inCalls += Clock::now() - start;
    if (result != cccSuccess)
      return check(ofSubject(result));
  }
  times = {Seconds(inCalls).count(), Seconds(Clock::now() - begin).count()};
  return true;
}

GpuSide::Action Rank::callOnGpu(Batch batch) const {
  return [this, batch, target = gpu->target(batch.front().isInPlace())] {
    return ofSubject(callAll(batch, target));
  };
}

bool Rank::timeCalls(Batch batch, uint64_t calls, Times &times) {
  if (gpu) {
    Status status =
        gpu->time(calls, callOnGpu(batch), [this] { return meet(); })
            .map([&](double seconds) { times = {seconds, seconds}; });
    if (!check(status) || !check(ofSubject(subject->laterError())))
      return false;
  } else if (!timeOnHost(batch, calls, times)) {
    return false;
  }
  std::array seconds = {times.inCalls, times.overall};
  if (!check(
          ofControl(cccAllReduce(seconds.data(), seconds.data(), seconds.size(),
                                 cccFloat64, cccMax, control.get(), nullptr))))
    return false;
  times = {seconds[0], seconds[1]};
  return true;
}

bool Rank::callOnce(Batch batch, Times &times) {
  if (!gpu)
    return timeCalls(batch, 1, times);
  // Without a warm-up, nothing is known of a call's length.
  times = {kTimedSeconds, kTimedSeconds};
  std::ranges::for_each(batch, &Workload::refill);
  return check(gpu->runOnce(batch, callOnGpu(batch),
                            [this] { return meet(); })) &&
         check(ofSubject(subject->laterError()));
}

double Rank::mostCalls() const {
  return gpu ? std::max(kMostCallsOnGpu / options.given.batch, kFewestCalls)
             : HUGE_VAL;
}

bool Rank::warmUp(Batch batch, double &secondsPerCall) {
  int32_t fixed = options.given.warmup;
  if (fixed == 0)
    return true;
  Times times;
  uint64_t calls = fixed > 0 ? fixed : 1;
  // All ranks see the same times, so they stop together.
  for (;; calls *= 4) {
    if (!timeCalls(batch, calls, times))
      return false;
    if (fixed > 0 || times.overall >= kWarmupSeconds ||
        static_cast<double>(4 * calls) > mostCalls())
      break;
  }
  secondsPerCall = times.overall / static_cast<double>(calls);
  return true;
}

bool Rank::readLastCall(Measurement &measured) {
  if (!options.collective)
    return true;
  if (!check(ofSubject(subject->describe(measured))))
    return false;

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
  std::vector<Workload> batch;
  batch.reserve(options.given.batch);
  for (uint32_t position = 0; position < options.given.batch; ++position)
    batch.emplace_back(options, test, rank, input.get(),
                       inPlace ? input.get() : output.get(), position);
  // The first call plans, proves and connects, so it is checked but not timed.
  Times times;
  if (!callOnce(batch, times) || !readLastCall(measured))
    return false;
  uint64_t wrongAtFirst = countWrong(batch);

  double secondsPerCall = times.overall;
  if (!warmUp(batch, secondsPerCall))
    return false;
  measured.iterations = options.given.iterations;
  if (measured.iterations == 0)
    measured.iterations = static_cast<uint64_t>(
        std::clamp(kTimedSeconds / std::max(secondsPerCall, 1e-8), kFewestCalls,
                   mostCalls()));
  if (!timeCalls(batch, measured.iterations, times))
    return false;
  measured.seconds =
      times.inCalls / static_cast<double>(measured.iterations * batch.size());

  // On a GPU, timed calls get no fresh input, so in place their sums pile up.
  if (gpu && !callOnce(batch, times))
    return false;
  uint64_t wrong = std::max(wrongAtFirst, countWrong(batch));
  return check(ofControl(cccAllReduce(&wrong, &measured.wrong, 1, cccUint64,
                                      cccSum, control.get(), nullptr)));
}

bool Rank::runCases() {
  bool prints = rank == 0 && !options.given.silent;
  bool printsTable = prints && !options.given.json;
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
      printHeader(options, spread);
    if (printsTable)
      printLine(options, outcome);
  }
  if (printsTable)
    printFooter(options, outcomes);
  else if (prints)
    printJson(options, spread, outcomes);
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    return fail({kExitFailure, "cannot write the results", /*shared=*/true});
  if (prints && !options.given.plot.empty())
    if (auto written = writePlot(options, spread, outcomes); !written)
      return fail(
          {kExitFailure, "--plot: " + written.error(), /*shared=*/true});
  return wrong == 0 || fail({kExitFailure,
                             concat(options.name(), " gave ",
                                    counted(wrong, "wrong element")),
                             /*shared=*/true});
}

tl::expected<Comm, Failure> joinControl() {
  DefaultSelection unforced;
  cccComm_t control = nullptr;
  if (cccResult_t result = cccCommInitFromEnv(&control, nullptr))
    return tl::unexpected(toFailure({result, cccGetLastError(nullptr)}));
  return Comm(control, cccCommDestroy);
}

int runRank(const Options &options, int failurePipe) {
  auto report = [&](const Failure &failure) {
    FailurePipe::send(failurePipe, failure);
    // The launcher need only step in if a peer may be left waiting.
    return failure.shared ? kExitSuccess : kExitFailure;
  };
  auto control = joinControl();
  if (!control)
    return report(control.error());
  Rank rank(options, *control, makeCccSubject());
  // Before the communicators go, which would make the peers fail as well.
  return rank.run() ? kExitSuccess : report(rank.failure);
}

} // namespace ccc::bench
