// What all ranks share: waiting for credits before the rows, and returning them
// after. For those, each thread of a warp looks after one link.

#include "compiler/codegen/kernels/StraightKernel.h"

#include "compiler/codegen/kernels/StraightRows.h"

namespace ccc::kernels {
namespace {

using kernel::Call;
using kernel::Link;
using kernel::StraightLaunch;

/// Each warp has its own ScriptContext::numbers.
constexpr uint32_t kNumbersBytes =
    kernel::kMostStraightLinks * sizeof(uint32_t);

/// A rank's use of a link: the number of messages less one, and this bit.
constexpr uint32_t kReceives = kMostMessagesOnLink;

/// `links` entries for each rank.
std::vector<uint32_t> usesOf(const StraightSchedule &schedule, size_t links) {
  std::vector<uint32_t> uses(schedule.ranks.size() * links);
  for (auto [rank, each] : llvm::enumerate(schedule.ranks))
    for (auto [link, end] : llvm::enumerate(each.plan.links)) {
      uint32_t messages =
          std::ranges::count(each.plan.operands, link, &Operand::link);
      uses[rank * links + link] =
          (messages - 1) |
          (end.direction == Direction::Receive ? kReceives : 0);
    }
  return uses;
}

class StraightKernel {
public:
  StraightKernel(Gpu &gpu, const StraightSchedule &schedule)
      : gpu(gpu), schedule(schedule), launch(gpu.parameter()),
        links(launch.addressOf(&StraightLaunch::links)),
        linkCount(launch[&StraightLaunch::linkCount]),
        watch(gpu, launch.part(&StraightLaunch::track)) {
    for (const StraightRank &rank : schedule.ranks)
      mostLinks = std::max(mostLinks, rank.plan.links.size());
  }

  void emit() {
    Record<Call> call = launch.part(&StraightLaunch::call);
    Pointer finishedCalls =
        gpu.global(launch.part(&StraightLaunch::track)[&kernel::Track::state]);
    Int number = finishedCalls.load(64) + 1;
    Stamp stamp{number.to(32), call[&Call::argumentHash],
                call.part(&Call::cut)[&kernel::Cut::bytes]};
    watch.describeCall(call[&Call::tag], stamp);

    Label end = gpu.label();
    Variable last(gpu, 64);
    Pointer numbers = gpu.shared() + gpu.warp() * kNumbersBytes;
    auto begin = [&] { awaitRoom(numbers, last, end); };
    std::vector<Script> scripts = scriptsOf(schedule);
    std::vector<Case> cases;
    cases.reserve(scripts.size());
    for (const Script &script : scripts)
      cases.push_back(
          {script.ranks,
           [&] { emitScript(gpu, watch, {stamp, numbers, begin}, script); }});
    gpu.choose(launch[&StraightLaunch::rank], cases);

    // Every warp has now read the counts and the slots.
    gpu.syncBlock();
    gpu.when(gpu.warp() == 0, [&] { closeLinks(*last); });
    gpu.when(gpu.thread() == 0, [&] { finishedCalls.store(64, number); });
    gpu.place(end);
    watch.finish();
  }

private:
  Int useOf(const Int &link) const {
    return gpu.lookUp(usesOf(schedule, mostLinks),
                      launch[&StraightLaunch::rank] * mostLinks + link);
  }
  Int receives(const Int &link) const { return useOf(link).has(kReceives); }
  Int lastAhead(const Int &link) const { return useOf(link) & kReceives - 1; }

  /// Sets `last` to the number of the last message on this thread's link.
  void awaitRoom(const Pointer &numbers, const Variable &last,
                 Label ifStopped) {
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
    // Acquire: pairs with the release in `closeLinks`, after cleaning.
    gpu.when(*mayFollowCleaning, [&] {
      Message(gpu, links + index, *last).hasRoom(gpu.acquire(Scope::System));
    });
    gpu.when(index < linkCount, [&] {
      (numbers + index * sizeof(uint32_t)).store(32, *last - lastAhead(index));
    });
    gpu.syncWarp();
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
    Int index = min(gpu.seat(), linkCount - (linkCount != 0));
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
  size_t mostLinks = 0;
};

} // namespace

void addStraightKernel(Vendor vendor, mlir::ModuleOp module,
                       const StraightSchedule &schedule) {
  std::unique_ptr<Gpu> gpu =
      Gpu::begin(vendor, module,
                 {schedule.symbol, sizeof(StraightLaunch),
                  kernel::kMostThreads / 32 * kNumbersBytes});
  StraightKernel(*gpu, schedule).emit();
}

} // namespace ccc::kernels
