// A block runs one lane of each of its track's calls. Its warps meet at a
// barrier between steps, and within a step split into crews, one for each row.

#include "compiler/codegen/kernels/GeneralKernel.h"

#include "compiler/codegen/kernels/RowCode.h"
#include "format/kernel/Emulated.h"

namespace ccc::kernels {
namespace {

using kernel::Call;
using kernel::Lane;
using kernel::Launch;
using kernel::Link;
using kernel::Operand;
using kernel::Step;
using kernel::Track;
using kernel::TrackState;
using kernel::Wait;

constexpr uint32_t kMostWarps = kernel::kMostThreads / 32;
constexpr uint32_t kOperandBytes = kernel::kMostOperands * kernel::kPackBytes;
constexpr uint32_t kMarksBytes = kernel::kMostRowsInStep * sizeof(uint32_t);

/// A block's shared memory.
struct Shared {
  std::array<std::byte, size_t{kMostWarps} * kOperandBytes> operands;
  /// Steps use two arrays in turn, so that a warp can clear the next while
  /// others still use the last.
  std::array<std::byte, size_t{2} * kMarksBytes> marks;
  /// The first warp copies these here, where they need no register to find and
  /// no acquire drops them from a cache.
  Track track;
  Call call;
  Lane lane;
  uint32_t callNumber;
  uint32_t gaveUp;
};
static_assert(sizeof(Shared) <= kernel::kSharedBytes);

Record<Track> findTrack(Gpu &gpu) {
  Record<Track> tracks(findWork(gpu));
  Variable index(gpu, 32);
  gpu.loop([&](Label found) {
    Record<Track> track = tracks + *index;
    gpu.jumpIf(gpu.block() - track[&Track::firstBlock] < track[&Track::blocks],
               found);
    index.set(*index + 1);
  });
  return tracks + *index;
}

class GeneralKernel {
public:
  GeneralKernel(Gpu &gpu, bool reduces)
      : gpu(gpu), reduces(reduces), warp(gpu.warp()), shared(gpu.shared()),
        track(shared.part(&Shared::track)), call(shared.part(&Shared::call)),
        lane(shared.part(&Shared::lane)), watch(gpu, track),
        stopping(gpu.label()), marksInUse(gpu, 32) {}

  void emit() {
    gpu.when(warp == 0, [&] {
      copy(findTrack(gpu), track);
      gpu.when(gpu.seat() == 0, [&] { noteGivingUp(watch.isStopped()); });
    });
    Variable index(gpu, 32);
    gpu.loop([&](Label done) {
      gpu.when(warp == 0, [&] { startCall(*index); });
      meet();
      gpu.when(hasLane(), [&] { runLane(); }, [&] { meet(); });
      index.set(*index + 1);
      Int endsLaunch = *index == track[&Track::callCount];
      gpu.when(warp == 0, [&] {
        endCall(endsLaunch);
        gpu.when(!endsLaunch, [&] { awaitOtherBlocks(); });
      });
      gpu.jumpIf(endsLaunch, done);
    });
    gpu.place(stopping);
    watch.finish([&] { noteGivingUp(1); });
  }

private:
  Record<TrackState> state() const {
    return Record<TrackState>(gpu.global(track[&Track::state]));
  }
  Int hasLane() const { return position() < call[&Call::laneCount]; }
  /// Of this block in its track.
  Int position() const { return gpu.block() - track[&Track::firstBlock]; }
  Pointer finishedCalls() const {
    return state().addressOf(&TrackState::finishedCalls);
  }
  /// The steps that a lane has ended in this call, over all tiles.
  Pointer progressOf(const Int &lane) const {
    return finishedCalls() + sizeof(TrackState) + lane * sizeof(uint64_t);
  }

  // Relaxed, both: the barrier orders them.
  void noteGivingUp(const Int &gaveUp) {
    shared.addressOf(&Shared::gaveUp)
        .store(32, gaveUp, gpu.relaxed(Scope::Block));
  }
  /// Once one warp has given up, the others must not pass on what it left
  /// undone.
  void meet() {
    gpu.syncBlock();
    Int gaveUp =
        shared.addressOf(&Shared::gaveUp).load(32, gpu.relaxed(Scope::Block));
    gpu.jumpIf(gpu.any(gaveUp != 0), stopping);
  }

  template <typename T>
  void copy(Record<T> from, Record<T> to) {
    gpu.spread(sizeof(T) / 8, [&](const Int &word) {
      (to.start() + word * 8).store(64, (from.start() + word * 8).load(64));
    });
    gpu.syncWarp();
  }

  void startCall(const Int &index) {
    // Relaxed: it cannot change until this block has ended the call.
    Int number = finishedCalls().load(64, gpu.relaxed(Scope::Device)) + 1;
    copy(Record<Call>(findWork(gpu) + track[&Track::calls]) + index, call);
    gpu.when(hasLane(), [&] {
      copy(gpu.table<Lane>(call[&Call::lanes]) + position(), lane);
    });
    gpu.when(gpu.seat() == 0,
             [&] { shared.addressOf(&Shared::callNumber).store(32, number); });
  }

  void awaitOtherBlocks() {
    // Acquire: pairs with the store in `endCall`.
    watch.await([&] {
      return finishedCalls().load(64, gpu.acquire(Scope::Device)).to(32) ==
             shared[&Shared::callNumber];
    });
    gpu.syncWarp();
  }

  void runLane() {
    Variable tile(gpu, 32), index(gpu, 32);
    gpu.loop([&](Label done) {
      Int hasEnded = *tile == call[&Call::tiles];
      Record<Step> step = gpu.table<Step>(lane[&Lane::steps]) + *index;
      Pointer marks = clearMarks(step[&Step::rowCount]);
      meet();
      // Release: pairs with the load in `awaitLanes`.
      gpu.when((gpu.thread() == 0) & (lane[&Lane::isAwaited] != 0), [&] {
        progressOf(position())
            .store(64, (*tile).to(64) * lane[&Lane::stepCount] + *index,
                   gpu.release(Scope::Device));
      });
      gpu.jumpIf(hasEnded, done);

      awaitLanes(step, (*tile).to(64));
      runStep(step, {.call = call,
                     .lane = lane,
                     .track = track,
                     .callNumber = shared.addressOf(&Shared::callNumber),
                     .chunks = {gpu, call, lane, *tile, step[&Step::slice]},
                     .operands = shared.addressOf(&Shared::operands) +
                                 warp * kOperandBytes,
                     .marks = marks,
                     .reduces = reduces});
      Int endsTile = *index + 1 == lane[&Lane::stepCount];
      index.set(endsTile.select(0, *index + 1));
      tile.set(*tile + endsTile);
    });
    gpu.when((warp == 0) & (lane[&Lane::lenderCount] != 0),
             [&] { awaitBorrowers(); });
  }

  Pointer clearMarks(const Int &rows) {
    marksInUse.set(*marksInUse ^ kMarksBytes);
    Pointer marks = shared.addressOf(&Shared::marks) + *marksInUse;
    gpu.forEach(gpu.thread(), rows, gpu.threads(), [&](const Int &row) {
      (marks + row * sizeof(uint32_t)).store(32, 0);
    });
    return marks;
  }

  void awaitLanes(Record<Step> step, const Int &tile) {
    gpu.forEach(0, step[&Step::waitCount], 1, [&](const Int &index) {
      Record<Wait> wait = gpu.table<Wait>(step[&Step::waits]) + index;
      Int back = wait[&Wait::previousTile];
      gpu.when(tile >= back, [&] {
        Int wanted =
            (tile - back) * wait[&Wait::stepCount] + wait[&Wait::steps];
        // Acquire: pairs with the store in `runLane`.
        watch.await([&] {
          return progressOf(wait[&Wait::lane])
                     .load(64, gpu.acquire(Scope::Device)) >= wanted;
        });
      });
    });
  }

  /// With more rows than warps, a warp is a crew alone and polls its rows in
  /// turn.
  void runStep(Record<Step> step, StepContext context) {
    Int rowCount = step[&Step::rowCount];
    Int warps = gpu.threads() / gpu.warpSize();
    Int crews = min(rowCount, warps);
    Int member = warp / crews;
    Int firstRow = warp - member * crews;
    context.crew = {(warps - firstRow + crews - 1) / crews, member};

    Variable left(gpu, 32, (rowCount - firstRow + warps - 1) / warps);
    Watch::Spin spin(watch);
    gpu.loop([&](Label done) {
      Variable ran(gpu, 1);
      gpu.forEach(firstRow, rowCount, crews, [&](const Int &index) {
        emitRowAttempt(gpu, watch, context,
                       gpu.table<kernel::Row>(step[&Step::rows]), index, spin,
                       [&] {
                         left.set(*left - 1);
                         ran.set(1);
                         spin.reset();
                       });
      });
      gpu.jumpIf(*left == 0, done);
      gpu.when(!*ran, [&] { spin.idle(); });
    });
  }

  /// The application may reuse its buffers as soon as the call has ended.
  void awaitBorrowers() {
    Watch::Spin spin(watch);
    gpu.loop([&](Label done) {
      Variable waits(gpu, 1);
      gpu.spread(lane[&Lane::lenderCount], [&](const Int &index) {
        Record<Operand> lender =
            gpu.table<Operand>(lane[&Lane::lenders]) + index;
        Record<Link> link = lender.part(&Operand::link);
        Message next = Message::next(gpu, link, 0);
        // Acquire: pairs with the borrower's release of the credit.
        Int isOut =
            next.credit().load(64, gpu.acquire(Scope::System)) < next.ordinal();
        waits.set(*waits | isOut);
        spin.judge({!isOut, 0, link[&Link::peer], Direction::Send,
                    lender[&Operand::site]});
      });
      watch.describeCall(call[&Call::tag],
                         {shared[&Shared::callNumber],
                          call[&Call::argumentHash],
                          call.part(&Call::cut)[&kernel::Cut::bytes]});
      watch.reportFaults();
      gpu.jumpIf(!gpu.any(*waits), done);
      spin.idle();
    });
    gpu.syncWarp();
  }

  /// The track's last block to get here readies its state for the next call.
  void endCall(const Int &endsLaunch) {
    Int blocks = track[&Track::blocks];
    Pointer finishedBlocks = state().addressOf(&TrackState::finishedBlocks);
    Variable isLast(gpu, 1, blocks == 1);
    gpu.when((blocks != 1) & (gpu.seat() == 0), [&] {
      // Releases this block's work, and acquires the others' for the last.
      isLast.set(finishedBlocks.fetchAdd(
                     1, gpu.acquireRelease(Scope::Device)) == blocks - 1);
    });
    gpu.when(gpu.any(*isLast), [&] {
      // Relaxed: the next call starts after the release below, or
      // after the launch has ended.
      Ordering relaxed = gpu.relaxed(Scope::Device);
      gpu.syncWarp();
      gpu.spread(blocks, [&](const Int &lane) {
        progressOf(lane).store(64, 0, relaxed);
      });
      gpu.syncWarp();
      gpu.when(gpu.seat() == 0, [&] {
        finishedBlocks.store(32, 0, relaxed);
        Int number = finishedCalls().load(64, relaxed) + 1;
        gpu.when(
            endsLaunch, [&] { finishedCalls().store(64, number, relaxed); },
            // Release: pairs with the load in `awaitOtherBlocks`.
            [&] {
              finishedCalls().store(64, number, gpu.release(Scope::Device));
            });
      });
    });
  }

  Gpu &gpu;
  bool reduces;
  Int warp;
  Record<Shared> shared;
  Record<Track> track;
  Record<Call> call;
  Record<Lane> lane;
  Watch watch;
  Label stopping;
  Variable marksInUse;
};

} // namespace

void addGeneralKernel(Vendor vendor, mlir::ModuleOp module, bool reduces) {
  std::unique_ptr<Gpu> gpu = Gpu::begin(
      vendor, module, {kernel::kGeneralKernel, sizeof(Launch), sizeof(Shared)});
  GeneralKernel(*gpu, reduces).emit();
}

} // namespace ccc::kernels
