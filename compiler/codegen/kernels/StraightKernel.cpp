// What all ranks share: waiting for credits before the rows, and returning them
// after. For those, each thread of a warp looks after one link.

#include "compiler/codegen/kernels/StraightKernel.h"

#include "compiler/codegen/kernels/StraightRows.h"

namespace ccc::kernels {
namespace {

using kernel::Call;
using kernel::Link;
using kernel::StraightLaunch;

/// A rank's use of a link is 4 bits: the messages less one, and this.
constexpr uint64_t kReceives = 8;
constexpr uint32_t kUseBits = 4, kUsesInWord = 64 / kUseBits;
using Uses = std::array<uint64_t, kernel::kMostStraightLinks / kUsesInWord>;

Uses usesOf(const Plan &plan) {
  Uses uses{};
  for (uint32_t link = 0; link < plan.links.size(); ++link) {
    uint64_t use =
        llvm::count_if(plan.operands,
                       [&](const Operand &each) { return each.link == link; }) -
        1;
    if (plan.links[link].direction == Direction::Receive)
      use |= kReceives;
    uses[link / kUsesInWord] |= use << link % kUsesInWord * kUseBits;
  }
  return uses;
}

class StraightKernel {
public:
  StraightKernel(Gpu &gpu, const StraightSchedule &schedule)
      : gpu(gpu), schedule(schedule), launch(gpu.parameter()),
        links(launch.addressOf(&StraightLaunch::links)),
        linkCount(launch[&StraightLaunch::linkCount]),
        watch(gpu, launch.part(&StraightLaunch::track)), lowUses(gpu, 64),
        highUses(gpu, 64) {}

  void emit() {
    Record<Call> call = launch.part(&StraightLaunch::call);
    Pointer finishedCalls =
        gpu.global(launch.part(&StraightLaunch::track)[&kernel::Track::state]);
    Int number = finishedCalls.load(64) + 1;
    StraightContext context{call,
                            links,
                            {number.to(32), call[&Call::argumentHash],
                             call.part(&Call::cut)[&kernel::Cut::bytes]},
                            loadNumbers()};
    watch.describeCall(call[&Call::tag], context.stamp);
    forEachRank([&](const StraightRank &rank) {
      Uses uses = usesOf(rank.plan);
      lowUses.set(uses[0]);
      highUses.set(uses[1]);
    });

    Label end = gpu.label();
    Variable last(gpu, 64);
    awaitRoom(last, end);
    forEachRank([&](const StraightRank &rank) {
      emitStraightRows(gpu, watch, context, rank);
    });

    // Every warp has now read the counts and the slots.
    gpu.syncBlock();
    gpu.when(gpu.warp() == 0, [&] { closeLinks(*last); });
    gpu.when(gpu.thread() == 0, [&] { finishedCalls.store(64, number); });
    gpu.place(end);
    watch.finish();
  }

private:
  void forEachRank(llvm::function_ref<void(const StraightRank &)> body) {
    std::vector<Case> cases;
    for (uint32_t rank = 0; rank < schedule.ranks.size(); ++rank)
      cases.push_back({{rank}, [&, rank] { body(schedule.ranks[rank]); }});
    gpu.choose(launch[&StraightLaunch::rank], cases);
  }

  /// Early, so that they are in flight with the credits.
  std::vector<Int> loadNumbers() {
    size_t most = 0;
    for (const StraightRank &rank : schedule.ranks)
      most = std::max(most, rank.plan.links.size());
    std::vector<Int> numbers;
    for (uint32_t index = 0; index < most; ++index) {
      Variable number(gpu, 32);
      auto load = [&] {
        Record<Link> link = links + gpu.constant(index, 32);
        number.set(gpu.global(link[&Link::count]).load(32));
      };
      if (llvm::all_of(schedule.ranks, [&](const StraightRank &rank) {
            return index < rank.plan.links.size();
          }))
        load();
      else
        gpu.when(linkCount > index, load);
      numbers.push_back(*number);
    }
    return numbers;
  }

  Int useOf(const Int &link) const {
    Int word = (link < kUsesInWord).select(*lowUses, *highUses);
    return (word >> (link & kUsesInWord - 1) * kUseBits).to(32);
  }
  Int receives(const Int &link) const { return useOf(link).has(kReceives); }
  Int lastAhead(const Int &link) const { return useOf(link) & kReceives - 1; }

  /// Sets `last` to the number of the last message on this thread's link.
  void awaitRoom(const Variable &last, Label ifStopped) {
    Int index = gpu.seat();
    Watch::Spin spin(watch);
    Variable mayFollowCleaning(gpu, 1);
    gpu.loop([&](Label done) {
      Variable waits(gpu, 1);
      Int isStopped = watch.isStopped();
      gpu.when(index < linkCount, [&] {
        Message message = Message::next(gpu, links + index, lastAhead(index));
        last.set(message.ordinal());
        // Relaxed: the slots are written and read with flags.
        waits.set(!message.hasRoom(gpu.relaxed(Scope::System)) &
                  !receives(index));
        mayFollowCleaning.set(
            !receives(index) &
            (message.followsCleaning() |
             Message(gpu, links + index, message.ordinal() - lastAhead(index))
                 .followsCleaning()));
        spin.judge(
            {!*waits, 0, (links + index)[&Link::peer], Direction::Send, kNone});
      });
      gpu.jumpIf(!gpu.any(*waits | isStopped), done);
      gpu.jumpIf(gpu.any(isStopped), ifStopped);
      watch.reportFaults();
      spin.idle();
    });
    gpu.when(gpu.any(*mayFollowCleaning), [&] {
      // Acquire: pairs with the release in `closeLinks`, after cleaning.
      gpu.when(*mayFollowCleaning, [&] {
        Message(gpu, links + index, *last).hasRoom(gpu.acquire(Scope::System));
      });
      gpu.syncWarp();
    });
  }

  void cleanSlots() {
    gpu.forEach(0, linkCount, 1, [&](const Int &index) {
      gpu.forEach(0, lastAhead(index) + 1, 1, [&](const Int &ahead) {
        Message message = Message::next(gpu, links + index, ahead);
        gpu.when(receives(index) & message.needsCleaning(),
                 [&] { message.clean(); });
      });
    });
    gpu.syncWarp();
  }

  void closeLinks(const Int &last) {
    Int index = min(gpu.seat(), linkCount - 1);
    Int hasLink = gpu.seat() < linkCount;
    Message message(gpu, links + index, last);
    // A call uses no more slots than a cleaning covers, so its ends tell.
    Int cleans = gpu.any(
        hasLink & receives(index) &
        (message.needsCleaning() |
         Message(gpu, links + index, last - lastAhead(index)).needsCleaning()));
    gpu.when(cleans, [&] { cleanSlots(); });
    gpu.when(hasLink & receives(index), [&] {
      gpu.when(
          cleans,
          // Release: pairs with the load in `awaitRoom`.
          [&] { message.returnCredit(gpu.release(Scope::System)); },
          // Relaxed: all of the data has been read.
          [&] { message.returnCredit(gpu.relaxed(Scope::System)); });
    });
    gpu.when(hasLink, [&] { message.count(); });
  }

  Gpu &gpu;
  const StraightSchedule &schedule;
  Record<StraightLaunch> launch;
  Record<Link> links;
  Int linkCount;
  Watch watch;
  Variable lowUses;
  Variable highUses;
};

} // namespace

void addStraightKernel(Vendor vendor, mlir::ModuleOp module,
                       const StraightSchedule &schedule) {
  std::unique_ptr<Gpu> gpu =
      Gpu::begin(vendor, module, {schedule.symbol, sizeof(StraightLaunch)});
  StraightKernel(*gpu, schedule).emit();
}

} // namespace ccc::kernels
