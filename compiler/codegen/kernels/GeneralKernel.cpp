// A block runs one lane of each of its track's calls. Its warps meet at a
// barrier between steps, and within a step split into crews, one for each row.

#include "compiler/codegen/kernels/GeneralKernel.h"

#include "compiler/codegen/kernels/RowCode.h"
#include "compiler/codegen/kernels/TableOfLengths.h"

namespace ccc::kernels {
namespace {

using kernel::Call;
using kernel::Factor;
using kernel::Lane;
using kernel::Launch;
using kernel::Link;
using kernel::Operand;
using kernel::Step;
using kernel::Track;
using kernel::TrackState;
using kernel::Wait;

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
  GeneralKernel(Gpu &gpu, const KernelRequest &request)
      : gpu(gpu), reduces(request.reduces), formulas(request.formulas),
        warp(gpu.warp()), shared(gpu.shared()),
        own(Record<WarpState>(shared.addressOf(&BlockState::warps)) + warp),
        track(shared.part(&BlockState::track)),
        call(shared.part(&BlockState::call)),
        lane(shared.part(&BlockState::lane)), watch(gpu, track),
        stopping(gpu.label()) {}

  void emit() {
    gpu.when(warp == 0, [&] {
      copy(findTrack(gpu), track);
      gpu.when(gpu.seat() == 0, [&] { noteGivingUp(watch.isStopped()); });
    });
    remember({{&WarpState::call, 0}, {&WarpState::marks, 0}});
    gpu.loop([&](Label done) {
      gpu.when(warp == 0, [&] { startCall(own[&WarpState::call]); });
      meet();
      gpu.when(hasLane(), [&] { runLane(); }, [&] { meet(); });
      Int next = own[&WarpState::call] + 1;
      remember({{&WarpState::call, next}});
      Int endsLaunch = next == track[&Track::callCount];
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
  void remember(
      std::initializer_list<std::pair<uint32_t WarpState::*, Int>> fields,
      Body alsoWrite = [] {}) {
    gpu.syncWarp();
    gpu.when(gpu.seat() == 0, [&] {
      for (const auto &[field, value] : fields)
        own.addressOf(field).store(32, value);
      alsoWrite();
    });
    gpu.syncWarp();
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
    shared.addressOf(&BlockState::gaveUp)
        .store(32, gaveUp, gpu.relaxed(Scope::Block));
  }
  /// Once one warp has given up, the others must not pass on what it left
  /// undone.
  void meet() {
    gpu.syncBlock();
    Int gaveUp = shared.addressOf(&BlockState::gaveUp)
                     .load(32, gpu.relaxed(Scope::Block));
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
    gpu.when(gpu.seat() == 0, [&] {
      shared.addressOf(&BlockState::callNumber).store(32, number);
    });
    emitTableOfLengths(gpu, watch, shared, position() == 0);
    if (reduces)
      gpu.when((call[&Call::op] == Operator::PreMulSum) & (gpu.seat() == 0),
               [&] { readFactor(); });
  }

  void readFactor() {
    Record<Factor> given(findWork(gpu) + call[&Call::divisor]);
    Variable bits(gpu, 64);
    gpu.forEach(0, gpu.constant(sizeof(uint64_t), 32), 1, [&](const Int &at) {
      Int index = at & (given[&Factor::bytes] - 1);
      Int address = given[&Factor::address];
      Variable byte(gpu, 64, given[&Factor::bits] >> index * 8);
      gpu.when(address != 0,
               [&] { byte.set((gpu.global(address) + index).load(8)); });
      bits.set(*bits >> 8 | *byte << 56);
    });
    Record<Factor> kept = shared.part(&BlockState::factor);
    kept.addressOf(&Factor::bits).store(64, *bits);
    kept.addressOf(&Factor::doneBlock).store(32, given[&Factor::doneBlock]);
  }

  void awaitOtherBlocks() {
    // Acquire: pairs with the store in `endCall`.
    watch.await([&] {
      return finishedCalls().load(64, gpu.acquire(Scope::Device)).to(32) ==
             shared[&BlockState::callNumber];
    });
    gpu.syncWarp();
  }

  void runLane() {
    remember({{&WarpState::tile, 0}, {&WarpState::step, 0}});
    gpu.loop([&](Label done) {
      Int tile = own[&WarpState::tile].to(64), index = own[&WarpState::step];
      Record<Step> step = gpu.table<Step>(lane[&Lane::steps]) + index;
      // After the last barrier, the first warp may replace the call.
      Int hasEnded = tile == call[&Call::tiles];
      prepare(step);
      meet();
      gpu.when(gpu.thread() == 0, [&] { publish(tile, index); });
      gpu.jumpIf(hasEnded, done);
      awaitLanes(step, tile);
      runRows();

      Int next = own[&WarpState::step] + 1;
      Int endsTile = next == lane[&Lane::stepCount];
      remember({{&WarpState::step, endsTile.select(0, next)},
                {&WarpState::tile, own[&WarpState::tile] + endsTile}});
    });
    gpu.when(warp == 0, [&] {
      gpu.when(lane[&Lane::lenderCount] != 0, [&] { awaitBorrowers(); });
    });
  }

  void publish(const Int &tile, const Int &steps) {
    gpu.when(lane[&Lane::isAwaited] != 0, [&] {
      // Release: pairs with the load in `awaitLanes`.
      progressOf(position())
          .store(64, tile * lane[&Lane::stepCount] + steps,
                 gpu.release(Scope::Device));
    });
  }

  /// Clears the step's marks, and deals out its rows. With more rows than
  /// warps, each warp is a crew alone.
  void prepare(Record<Step> step) {
    Int rowCount = step[&Step::rowCount];
    Int marks = own[&WarpState::marks] ^ kMarksBytes;
    gpu.forEach(gpu.thread(), rowCount, gpu.threads(), [&](const Int &row) {
      (shared.addressOf(&BlockState::marks) + marks + row * kMarkBytes)
          .store(32, 0);
    });
    Int warps = gpu.threads() / gpu.warpSize();
    Int crews = min(rowCount, warps);
    Int member = warp / crews, firstRow = warp - member * crews;
    remember(
        {{&WarpState::marks, marks},
         {&WarpState::rowCount, rowCount},
         {&WarpState::slice, step[&Step::slice]},
         {&WarpState::firstRow, firstRow},
         {&WarpState::crews, crews},
         {&WarpState::rowsLeft, (rowCount - firstRow + warps - 1) / warps},
         {&WarpState::crewSize, (warps - firstRow + crews - 1) / crews},
         {&WarpState::member, member}},
        [&] { own.addressOf(&WarpState::rows).store(64, step[&Step::rows]); });
  }

  void awaitLanes(Record<Step> step, const Int &tile) {
    gpu.forEach(0, step[&Step::waitCount], 1, [&](const Int &index) {
      Record<Wait> wait = gpu.table<Wait>(step[&Step::waits]) + index;
      Int back = wait[&Wait::previousTile];
      gpu.when(tile >= back, [&] {
        Int wanted =
            (tile - back) * wait[&Wait::stepCount] + wait[&Wait::steps];
        // Acquire: pairs with the store in `publish`.
        watch.await([&] {
          return progressOf(wait[&Wait::lane])
                     .load(64, gpu.acquire(Scope::Device)) >= wanted;
        });
      });
    });
  }

  /// Polls the warp's rows in turn, until it has done its part of each.
  void runRows() {
    Watch::Spin spin(watch);
    Variable index(gpu, 32, own[&WarpState::firstRow]);
    gpu.loop([&](Label done) {
      emitRowAttempt(gpu, watch, {shared, own, reduces, formulas}, *index, spin,
                     [&] {
                       Int left = own[&WarpState::rowsLeft] - 1;
                       gpu.jumpIf(left == 0, done);
                       remember({{&WarpState::rowsLeft, left}});
                       spin.reset();
                     });
      index.set(*index + own[&WarpState::crews]);
      gpu.when(*index >= own[&WarpState::rowCount], [&] {
        index.set(own[&WarpState::firstRow]);
        spin.idle();
      });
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
                    lender[&Operand::site]},
                   call[&Call::tag]);
      });
      watch.describeCall(call[&Call::tag],
                         {shared[&BlockState::callNumber],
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
  llvm::ArrayRef<Formula> formulas;
  Int warp;
  Record<BlockState> shared;
  Record<WarpState> own;
  Record<Track> track;
  Record<Call> call;
  Record<Lane> lane;
  Watch watch;
  Label stopping;
};

} // namespace

void addGeneralKernel(Vendor vendor, mlir::ModuleOp module,
                      const KernelRequest &request) {
  std::unique_ptr<Gpu> gpu =
      Gpu::begin(vendor, module,
                 {kernel::kGeneralKernel, sizeof(Launch), sizeof(BlockState)});
  GeneralKernel(*gpu, request).emit();
}

} // namespace ccc::kernels
