#include "compiler/codegen/kernels/Watch.h"

namespace ccc::kernels {

using kernel::Mailbox;
using kernel::Track;

/// Bits of Track::stopped.
static constexpr uint32_t kGaveUp = 1, kReported = 1U << 31;

Watch::Watch(Gpu &gpu, Record<Track> track)
    : gpu(gpu), track(track), reporting(gpu.label()), leaving(gpu.label()),
      kind(gpu, 32), peer(gpu, 32), direction(gpu, 32), site(gpu, 32),
      header(gpu, 64), tag(gpu, 32), call(gpu, 32), argumentHash(gpu, 32),
      blockBytes(gpu, 64) {}

Int Watch::isStopped() {
  // Relaxed: nothing is read because of it.
  return gpu.global(track[&Track::stopped])
             .load(32, gpu.relaxed(Scope::Device)) != 0;
}

Watch::Spin::Spin(Watch &watch)
    : watch(watch), rounds(watch.gpu, 32), since(watch.gpu, 64),
      overdue(watch.gpu, 1) {}

void Watch::Spin::reset() {
  rounds.set(0);
  since.set(0);
  overdue.set(0);
}

Int Watch::Spin::isTimeToLook() const {
  return !(*rounds).has(watch.gpu.traits.spinsBetweenChecks - 1);
}

void Watch::Spin::idle(Body alsoCheck) {
  Gpu &gpu = watch.gpu;
  gpu.pause();
  rounds.set(*rounds + 1);
  gpu.when(isTimeToLook(), [&] {
    Record<Mailbox> mailbox(gpu.global(watch.track[&Track::mailbox]));
    // Relaxed: as in `isStopped`.
    Int aborted = mailbox.addressOf(&Mailbox::abort)
                      .load(32, gpu.relaxed(Scope::System)) != 0;
    gpu.jumpIf(gpu.any(aborted | watch.isStopped()), watch.leaving);
    // NVIDIA's clock follows the wall's, so it may step back.
    Int now = gpu.clock();
    since.set((*since == 0).select(now, min(*since, now)));
    overdue.set(gpu.any(now - *since > watch.track[&Track::timeoutTicks]));
    alsoCheck();
  });
}

void Watch::await(llvm::function_ref<Int()> hasCome) {
  Spin spin(*this);
  gpu.loop([&](Label done) {
    gpu.jumpIf(!gpu.any(!hasCome()), done);
    spin.idle();
  });
}

void Watch::describeCall(const Int &callTag, const Stamp &stamp) const {
  tag.set(callTag);
  call.set(stamp.call);
  argumentHash.set(stamp.argumentHash);
  blockBytes.set(stamp.blockBytes);
}

void Watch::Spin::judge(const LinkState &state,
                        const std::optional<Int> &callTag) const {
  Gpu &gpu = watch.gpu;
  gpu.when((!state.isReady) & (*rounds != 0) & isTimeToLook(), [&] {
    using kernel::WaitPlace;
    Record<Mailbox> mailbox(gpu.global(watch.track[&Track::mailbox]));
    Int site = (state.site > WaitPlace::kLastSite).select(0, state.site);
    Int link = state.peer | state.direction << WaitPlace::kDirectionShift |
               site << WaitPlace::kSiteShift;
    Int tag = callTag ? *callTag : *watch.tag;
    // Relaxed, both: the host only samples them.
    mailbox.addressOf(&Mailbox::waitPlace)
        .store(64, link.to(64) | tag.to(64) << WaitPlace::kTagShift,
               gpu.relaxed(Scope::System));
    mailbox.addressOf(&Mailbox::awaited)
        .store(32, state.peer + 1, gpu.relaxed(Scope::System));
  });
  gpu.when(state.isReady.select(state.differs, *overdue).to(1), [&] {
    watch.kind.set(state.isReady.select(kernel::kMismatch, kernel::kTimeout));
    watch.peer.set(state.peer);
    watch.direction.set(state.direction);
    watch.site.set(state.site);
    watch.header.set(state.header);
  });
}

void Watch::noteWrongLength(const Int &sender, const Int &sentBytes) const {
  kind.set(kernel::kWrongLength);
  peer.set(sender);
  header.set(sentBytes);
}

void Watch::reportFaults() {
  gpu.jumpIf(gpu.any(*kind != kernel::kNoFault), reporting);
  // Every thread's are empty now. Saying so frees their registers.
  for (const Variable *each : {&kind, &peer, &direction, &site, &header})
    each->set(0);
}

void Watch::report() {
  Record<Mailbox> mailbox(gpu.global(track[&Track::mailbox]));
  auto write = [&]<typename Field>(Field Mailbox::*field, const Int &value) {
    mailbox.addressOf(field).store(8 * sizeof(Field), value);
  };
  write(&Mailbox::tag, *tag);
  write(&Mailbox::peer, *peer);
  write(&Mailbox::direction, *direction);
  write(&Mailbox::site, *site);
  write(&Mailbox::call, *call);
  write(&Mailbox::argumentHash, *argumentHash);
  write(&Mailbox::blockBytes, *blockBytes);
  gpu.when(*kind == kernel::kMismatch, [&] {
    Pack stamp = gpu.loadHalves(gpu.global(*header));
    Pack length = gpu.loadHalves(gpu.global(*header) + kernel::kPackBytes);
    write(&Mailbox::peerCall, stamp[0]);
    write(&Mailbox::peerArgumentHash, stamp[2]);
    write(&Mailbox::peerBlockBytes, length[0] | length[2].to(64) << 32);
  });
  gpu.when(*kind == kernel::kWrongLength,
           [&] { write(&Mailbox::peerBlockBytes, *header); });
  // Release: pairs with the host's load, before it reads the fields.
  mailbox.addressOf(&Mailbox::fault)
      .store(32, *kind, gpu.release(Scope::System));
}

void Watch::finish(Body beforeLeaving) {
  // Relaxed, both: the first only elects the one that reports.
  auto stop = [&](uint32_t bits) {
    return gpu.global(track[&Track::stopped])
        .fetchOr(bits, gpu.relaxed(Scope::Device));
  };
  gpu.exit();
  gpu.place(reporting);
  gpu.when(*kind != kernel::kNoFault, [&] {
    gpu.when(!stop(kReported).has(kReported), [&] { report(); });
  });
  gpu.place(leaving);
  stop(kGaveUp);
  beforeLeaving();
  gpu.leaveBlock();
}

} // namespace ccc::kernels
