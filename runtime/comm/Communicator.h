// One rank's end of a communicator: it checks calls, starts them and waits.
//
// One thread at a time may use it, but for `health`, `revoke` and `fail`. A
// call that has run before allocates nothing, takes no lock and, unless it has
// to wait, reads no clock; that path is in this header so that it is inlined
// into the API.

#ifndef CCC_RUNTIME_COMM_COMMUNICATOR_H
#define CCC_RUNTIME_COMM_COMMUNICATOR_H

#include "runtime/base/Backoff.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/comm/Arguments.h"
#include "runtime/comm/CallBoard.h"
#include "runtime/comm/CallWatch.h"
#include "runtime/comm/DeviceCalls.h"
#include "runtime/comm/Diagnosis.h"
#include "runtime/comm/ExtentChecker.h"
#include "runtime/comm/HostRegistry.h"
#include "runtime/comm/PlanCache.h"
#include "runtime/comm/PreMulSum.h"
#include "runtime/comm/Splitter.h"
#include "runtime/geography/Geography.h"
#include "runtime/transport/LinkTable.h"

#include <array>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

namespace ccc {

class Backlog;
class Trace;
struct TaggedMessage;

/// All that follows from a valid CallKey.
struct alignas(64) PreparedCall {
  /// At first, a key that no call has.
  CallKey key{.root = -1, .collective = Collective::Barrier};
  BufferRules rules;
  Execution *execution = nullptr;
  const ReadyPlan *plan = nullptr;
  const Program *program = nullptr;
  const MoverSet *movers = nullptr;
  uint64_t blockBytes = 0;
  CallBoard::Entry entry;
  uint32_t argumentHash = 0;
  bool worksInPlace = true;
  /// Whether the rows may have to read a copy of the input, or its products.
  bool adaptsInput = false;
  /// Whether it is first tried as a ShortRun.
  bool isShort = false;
};

class Communicator {
public:
  /// Returns once every rank has joined.
  static Result<std::unique_ptr<Communicator>>
  create(const LaunchSettings &place, const Blueprint &blueprint,
         const Waiting &waiting);
  Communicator(std::unique_ptr<Job> joined, std::span<std::byte> boardRegion,
               std::unique_ptr<Geography> surveyed, Catalog catalog,
               const Blueprint &blueprint);
  ~Communicator();

  uint32_t rank() const { return job->rank(); }
  uint32_t ranks() const { return job->ranks(); }
  const Job &membership() const { return *job; }
  const Settings &settings() const { return plans.settings(); }
  const Geography &geography() const { return *ownGeography; }
  Splitter &splitter() { return ownSplitter; }
  void setIdleHook(IdleHook hook) { job->setIdleHook(hook); }
  /// As in cccNodeInfo_t.
  const char *transportName() const;
  /// Null in a job of one node.
  net::Network *network() const { return links.network(); }
  /// Null before the first collective.
  const Selection *lastPlan() const { return last; }
  /// "direct" if, in that collective, this rank lent or borrowed host memory.
  const char *lastProtocol() const;
  /// "general" or "straight", if that collective was for the GPU.
  const char *lastKernel() const {
    return last->onDevice ? kernelName : nullptr;
  }
  MadeOperators &madeOperators() { return ownOperators; }
  OwnOperators bundleOperators() const { return board.operators(); }
  HostRegistry &hostRegistry() { return registry; }
  /// Null if this rank has no GPU.
  DeviceCalls *gpu() const { return deviceCalls.get(); }
  /// Whether a buffer may be device memory even without a stream.
  bool checksPointers() const { return mayMeetDeviceMemory; }

  /// The error that broke the job. It first looks for a mismatch that no wait
  /// has met, such as two roots of a broadcast.
  Status health();
  /// After the last call. It waits for the launches, and lets `health` know of
  /// the calls on other nodes.
  void finishCalls();
  /// Breaks the job on every rank, and returns its first error.
  Error fail(const Error &error);
  Error abort() { return job->abort(); }
  void revoke();

  // Whole calls. They take their place behind those of requests.
  [[gnu::always_inline]] Status run(const CallKey &key, CallBuffers buffers) {
    // Not through `prepare`, which makes a short call a little slower.
    const PreparedCall &call = cache[indexOf(key)];
    if (!isReady(call, key, buffers)) [[unlikely]]
      if (auto prepared = prepareAnew(key, buffers); !prepared)
        return tl::unexpected(std::move(prepared).error());
    return runPrepared(call, call.rules.used(buffers));
  }
  Status runUneven(const CallKey &key, CallBuffers buffers,
                   const CountTables &tables);
  Status runTransfer(const TransferArguments &arguments);
  Status runTagged(const TaggedMessage &message);
  /// With a GPU: whether such a lone call without a stream has been prepared,
  /// and is again for the host.
  bool repeatsOnHost(const CallKey &key, CallBuffers buffers) {
    const PreparedCall &call = cache[indexOf(key)];
    return isReady(call, key, buffers) &&
           deviceCalls->staysOnHost(call.rules, buffers);
  }
  // Without a GPU, if it `checksPointers`.
  Status refuseDeviceMemory(const CallKey &key, CallBuffers buffers,
                            const CountTables *tables);
  Status refuseDeviceMemory(const TransferArguments &arguments);
  /// With a GPU, a call outside a group is first held in this, which is empty.
  DeviceWork &startLoneWork();
  Status launchLoneWork(const char *function);

  // The parts of a call, for groups. Preparing sends nothing, and its errors
  // leave a sound communicator sound unless the system refused something.

  /// The result is valid until the next call is prepared.
  [[gnu::always_inline]] Result<const PreparedCall *>
  prepare(const CallKey &key, const CallBuffers &buffers) {
    const PreparedCall &call = cache[indexOf(key)];
    if (isReady(call, key, buffers)) [[likely]]
      return &call;
    return prepareAnew(key, buffers);
  }
  /// Also fills `extents`, which has two entries for each rank.
  Result<const PreparedCall *> prepareUneven(const CallKey &key,
                                             CallBuffers buffers,
                                             const CountTables &tables,
                                             std::span<BlockExtent> extents);
  /// As `first`, with another count. Given a `model`, it rounds as that does.
  Result<PreparedCall> preparePack(const PreparedCall &first, uint64_t count,
                                   const ReadyPlan *model);
  Result<Transfer> prepareTransfer(const TransferArguments &arguments) const;

  /// One collective may be active at a time. `number` is 0 unless the call has
  /// been published.
  [[gnu::always_inline]] Activity start(const PreparedCall &call,
                                        CallBuffers buffers,
                                        const BlockExtent *extents = nullptr,
                                        uint64_t number = 0) {
    if (call.adaptsInput) [[unlikely]]
      std::tie(buffers.input, extents) = adaptInput(call, buffers, extents);
    if (number == 0)
      number = board.publish(call.entry);
    last = call.plan;
    call.execution->start(
        {.input = buffers.input,
         .output = buffers.output,
         .blockBytes = call.blockBytes,
         .inputBlocks = extents,
         .outputBlocks = extents ? extents + ranks() : nullptr,
         .movers = call.movers,
         .divisor = ranks(),
         .stamp = {++hostCalls & Stamp::kCallMask, call.argumentHash}});
    if (ownTrace) [[unlikely]]
      traceCall(call, number);
    if (links.sharedBuffers().hasOwn()) [[unlikely]]
      considerLending(call, buffers, /*isUneven=*/extents != nullptr);
    return {call.execution, call.program, number};
  }
  void publish(const PreparedCall &call) { board.publish(call.entry); }
  uint64_t published() const { return board.published(); }
  void noteLaunch(const DeviceWork &work);

  /// Null unless CCC_TRACE is set.
  Trace *trace() const { return ownTrace.get(); }
  Backlog &backlog() { return *ownBacklog; }
  /// Whether it has anything that a lone collective must follow or drive.
  void noteBacklog(bool isBusy) { hasBacklog = isBusy; }
  /// An error if a sound communicator has unfinished requests.
  Status checkNoRequests(std::string_view function) const;

  Backoff makeBackoff() { return job->makeBackoff(links.sleeper()); }
  /// The error that broke the job, if it is known to be broken.
  Status checkJob() const;
  /// These two break the job if they find an error; see Diagnosis.
  Status checkWait(const Activity &activity, std::chrono::nanoseconds waited);
  Error failMismatch(const Activity &activity, Mismatch mismatch);
  void setTimeout(std::chrono::nanoseconds limit) {
    diagnosis.setTimeout(limit);
  }

private:
  static constexpr unsigned kCacheBits = 8;

  static size_t indexOf(const CallKey &key) {
    uint64_t rest = static_cast<uint32_t>(key.collective) + (key.op << 4) +
                    (key.datatype << 10) +
                    (static_cast<uint32_t>(key.root) << 16);
    // Fibonacci hashing: the top bits of the product depend on all the others.
    return (key.count + (rest << 32)) * 0x9E3779B97F4A7C15 >> (64 - kCacheBits);
  }

  [[gnu::always_inline]] bool isReady(const PreparedCall &call,
                                      const CallKey &key,
                                      CallBuffers buffers) const {
    return call.key == key && !job->failed() &&
           call.rules.allow(call.rules.used(buffers));
  }
  Result<const PreparedCall *> prepareAnew(const CallKey &key,
                                           CallBuffers buffers);
  Status attachGpu(const DeviceChoice &choice);
  Status fill(PreparedCall &slot, const CallKey &key,
              const Signature &signature, const BufferRules &rules,
              const ReadyPlan *model = nullptr);
  /// Returns the input and the extents that the rows are to use.
  std::pair<const std::byte *, const BlockExtent *>
  adaptInput(const PreparedCall &call, CallBuffers buffers,
             const BlockExtent *extents);
  // These two are for a call that has just started.
  void traceCall(const PreparedCall &call, uint64_t number);
  void considerLending(const PreparedCall &call, CallBuffers buffers,
                       bool isUneven);

  [[gnu::always_inline]] Status
  runPrepared(const PreparedCall &call, CallBuffers buffers,
              const BlockExtent *extents = nullptr) {
    if (hasBacklog) [[unlikely]]
      return runInBacklog(call, buffers, extents);
    uint64_t number = 0;
    if (call.isShort && !extents) [[likely]] {
      auto publish = [&] {
        number = board.publish(call.entry);
        last = call.plan;
      };
      Stamp stamp{(hostCalls + 1) & Stamp::kCallMask, call.argumentHash};
      if (call.execution->runShort(buffers.input, buffers.output,
                                   {stamp, call.blockBytes}, *call.movers,
                                   publish)) [[likely]] {
        ++hostCalls;
        return {};
      }
    }
    return runToEnd(call, buffers, extents, number);
  }
  /// `number` is 0 unless a ShortRun has begun the call.
  Status runToEnd(const PreparedCall &call, CallBuffers buffers,
                  const BlockExtent *extents, uint64_t number);
  Status runInBacklog(const PreparedCall &call, CallBuffers buffers,
                      const BlockExtent *extents);

  std::unique_ptr<Job> job;
  CallBoard board;
  const Selection *last = nullptr;
  /// Unlike the board's numbers, graphs cannot make it differ between ranks.
  uint32_t hostCalls;
  bool mayMeetDeviceMemory = false;
  bool hasBacklog = false;
  std::unique_ptr<Geography> ownGeography;
  LinkTable links;
  const MoverSet &copyMovers;
  PlanCache plans;
  /// These two point to the programs of `plans`.
  std::unique_ptr<Trace> ownTrace;
  CallWatch callWatch;
  Diagnosis diagnosis;
  HostRegistry registry;
  ExtentChecker extentChecker;
  std::vector<BlockExtent> loneExtents;
  /// A copy of the input, for a schedule that does not work in place.
  std::vector<std::byte> staging;
  DeviceWork loneWork;
  Launcher launcher;
  const char *kernelName = nullptr;
  LateGpuCheck lateGpu;
  MadeOperators ownOperators;
  Premultiplier premultiplier;
  Splitter ownSplitter;
  /// After all that it refers to, so that it goes first.
  std::unique_ptr<DeviceCalls> deviceCalls;
  std::array<PreparedCall, 1U << kCacheBits> cache;
  /// The last one prepared, with a hash that covers its counts.
  PreparedCall unevenCall;
  /// Last, since a thread may drive it as an errand until it goes.
  std::unique_ptr<Backlog> ownBacklog;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_COMMUNICATOR_H
