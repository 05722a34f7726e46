#include "compiler/codegen/kernels/RowCode.h"

namespace ccc::kernels {
namespace {

using kernel::Call;
using kernel::Factor;
using kernel::kPackBytes;
using kernel::Link;
using kernel::Operand;
using kernel::Place;
using kernel::Row;

/// A row's mark has a bit for each member of its crew that has done its part,
/// and this once the row has ended.
constexpr uint32_t kEnded = 1U << 31;

class Attempt {
public:
  Attempt(Gpu &gpu, Watch &watch, const StepContext &step, const Int &index)
      : gpu(gpu), watch(watch), step(step),
        call(step.shared.part(&BlockState::call)),
        factor(step.shared.part(&BlockState::factor)),
        chunks(gpu, step.shared, step.own), rowIndex(index), rows(gpu, 64),
        flags(gpu, 32), sources(gpu, 32), operandCount(gpu, 32),
        blockBytes(gpu, 64) {
    readRow();
  }

  void emit(const Watch::Spin &spin, Body ifRan) {
    Label end = gpu.label();
    // Relaxed: only this warp sets the bit.
    Int marked =
        gpu.uniform(markOf(rowIndex).load(32, gpu.relaxed(Scope::Block)));
    gpu.jumpIf(marked.has(1 << step.own[&WarpState::member]), end);
    leaveUnlessEarlierRowsEnded(end);

    gpu.when(measure(), [&] {
      pollLinks(spin, end);
      moveChunks();
    });
    gpu.when(arrive(), [&] {
      gpu.syncWarp();
      // Measured again, as the mover needs the registers.
      gpu.when(measure(), [&] { closeLinks(); });
      // The counts, which another block may read in the next call.
      gpu.drainStores();
      gpu.syncWarp();
      // Release: pairs with the load in `leaveUnlessEarlierRowsEnded`.
      gpu.when(gpu.seat() == 0, [&] {
        markOf(rowIndex).fetchOr(kEnded, gpu.release(Scope::Block));
      });
    });
    ifRan();
    gpu.place(end);
  }

private:
  struct LinkUse {
    Record<Operand> operand;
    Record<Link> link;
    Message message;
    Int receives;
  };

  Record<Row> row() const { return gpu.table<Row>(*rows) + rowIndex; }
  /// Reading it again after a move frees these registers for the mover.
  void readRow() {
    rows.set(step.own[&WarpState::rows]);
    flags.set(row()[&Row::flags]);
    sources.set(row()[&Row::sources]);
    operandCount.set(*sources + row()[&Row::destinations]);
  }
  Pointer markOf(const Int &index) const {
    return step.shared.addressOf(&BlockState::marks) +
           (step.own[&WarpState::marks] + index * kMarkBytes);
  }
  Record<Operand> operandAt(const Int &index) const {
    return gpu.table<Operand>(row()[&Row::operands]) + index;
  }
  Record<Place> shapeAt(const Int &chunk) const {
    return gpu.table<Place>(row()[&Row::shape]) + chunk;
  }
  LinkUse useOf(const Int &index) {
    Record<Operand> operand = operandAt(index);
    Record<Link> link = operand.part(&Operand::link);
    return {operand, link, Message::next(gpu, link, operand[&Operand::ahead]),
            index < *sources};
  }
  Int isLink(const Int &index) const {
    return operandAt(index)[&Operand::places] == 0;
  }
  /// A thread for each.
  void forEachLink(llvm::function_ref<void(const LinkUse &)> body) {
    gpu.spread(*operandCount, [&](const Int &index) {
      gpu.when(isLink(index), [&] { body(useOf(index)); });
    });
  }
  Stamp stamp() const {
    return {step.shared[&BlockState::callNumber], call[&Call::argumentHash],
            *blockBytes};
  }
  Pointer handover() const {
    return Record<kernel::TrackState>(
               gpu.global(
                   step.shared.part(&BlockState::track)[&kernel::Track::state]))
        .addressOf(&kernel::TrackState::handover);
  }
  /// Flags order nothing, but the prover lets a message order two lanes.
  Int needsHandover() const {
    return (*flags).has(kernel::kBesideLanes) &
           (*flags).has(kernel::kHasLL | kernel::kHasLL128);
  }

  void leaveUnlessEarlierRowsEnded(Label end) {
    Int count = row()[&Row::afterCount];
    gpu.when(count != 0, [&] {
      Pointer after = gpu.global(row()[&Row::after]);
      Variable waits(gpu, 1);
      gpu.spread(count, [&](const Int &index) {
        Int other = (after + index * sizeof(uint32_t)).load(32);
        // Acquire: pairs with the end of `emit`.
        Int marked = markOf(other).load(32, gpu.acquire(Scope::Block));
        waits.set(*waits | !marked.has(kEnded));
      });
      gpu.jumpIf(gpu.any(*waits), end);
      gpu.syncWarp();
    });
  }

  /// Sets `blockBytes`, and says whether the row has to run.
  Int measure() {
    Variable runs(gpu, 1, 1);
    blockBytes.set(call.part(&Call::cut)[&kernel::Cut::bytes]);
    gpu.when(chunks.isUneven(), [&] {
      blockBytes.set(0);
      runs.set(chunks.isFirstSlice());
      gpu.forEach(0, row()[&Row::width], 1, [&](const Int &chunk) {
        blockBytes.set(*blockBytes + chunks.blockBytes(shapeAt(chunk)));
        runs.set(*runs | (chunks.windowOf(shapeAt(chunk)).bytes != 0));
      });
    });
    gpu.when((*flags).has(kernel::kGuarded), [&] {
      Int isAbove = chunks.blockBytes(row().part(&Row::guardPlace)) >
                    row()[&Row::guardBytes];
      runs.set(*runs & (isAbove == (*flags).has(kernel::kGuardAbove)));
    });
    return *runs;
  }

  /// Relaxed, as an acquire would empty the caches in every round.
  Int poll(const LinkUse &use, const Watch::Spin &spin) {
    Variable isReady(gpu, 1), differs(gpu, 1);
    gpu.when(
        use.receives,
        [&] {
          Pointer header = gpu.global(use.message.header());
          Pack first = gpu.loadHalves(header);
          Pack second = gpu.loadHalves(header + kPackBytes);
          Int flag = use.message.flag();
          isReady.set(hasFlags(first, flag) & hasFlags(second, flag));
          std::array<Int, 4> words = stamp().words();
          differs.set((first[0] != words[0]) | (first[2] != words[1]) |
                      (second[0] != words[2]) | (second[2] != words[3]));
        },
        [&] { isReady.set(use.message.hasRoom(gpu.relaxed(Scope::System))); });
    spin.judge({*isReady, *differs, use.link[&Link::peer],
                use.receives.select(Direction::Receive, Direction::Send),
                use.operand[&Operand::site], use.message.header()},
               call[&Call::tag]);
    return *isReady;
  }

  void pollLinks(const Watch::Spin &spin, Label end) {
    Variable waits(gpu, 1), followsCleaning(gpu, 1);
    forEachLink([&](const LinkUse &use) {
      waits.set(*waits | !poll(use, spin));
      followsCleaning.set(*followsCleaning |
                          (use.message.followsCleaning() & !use.receives));
    });
    watch.describeCall(call[&Call::tag], stamp());
    watch.reportFaults();
    gpu.jumpIf(gpu.any(*waits), end);

    gpu.when((*flags).has(kernel::kHasSimple) | gpu.any(*followsCleaning), [&] {
      forEachLink([&](const LinkUse &use) {
        // Acquire: pairs with the peer's store in `signal`.
        use.message.credit()
            .unless(use.receives, gpu.global(use.message.header()))
            .load(64, gpu.acquire(Scope::System));
      });
    });
    // Acquire: pairs with the addition in `closeLinks`, on another lane.
    gpu.when(needsHandover(),
             [&] { handover().load(32, gpu.acquire(Scope::Device)); });
  }

  /// The address that a send offers instead of a copy, or 0.
  Int lentAddress(const LinkUse &use) {
    Variable address(gpu, 64);
    Int place = row()[&Row::lent];
    gpu.when((place != 0) & use.message.uses(Protocol::Direct), [&] {
      address.set(chunks.lend(gpu.table<Place>(place), use.link[&Link::peer]));
    });
    return *address;
  }

  MoverOperand locateLink(const LinkUse &use, const Int &chunk) {
    Int width = step.shared.part(&BlockState::lane)[&kernel::Lane::width];
    Variable address(gpu, 64, use.message.payload(chunk, width));
    Variable access(gpu, 32, use.link[&Link::protocol]);
    static_assert(int(Access::Plain) == int(Protocol::Simple) &&
                  int(Access::LL) == int(Protocol::LL) &&
                  int(Access::LL128) == int(Protocol::LL128));
    gpu.when(use.message.mayBeLent(), [&] {
      access.set(Access::Plain);
      gpu.when(
          use.receives,
          [&] {
            Pack words = gpu.loadHalves(gpu.global(use.message.header()) +
                                        kLentAddressOffset);
            Int lent = words[0] | words[2].to(64) << 32;
            address.set((lent != 0).select(lent, *address));
          },
          [&] {
            gpu.when(lentAddress(use) != 0, [&] { access.set(Access::Skip); });
          });
    });
    return MoverOperand::of(*address, *access, use.message.sequence());
  }

  Int localAddress(const Int &index, const Int &chunk, const Window &window) {
    return chunks.addressOf(
        gpu.table<Place>(operandAt(index)[&Operand::places]) + chunk, window);
  }

  /// Whether a pre-multiplied sum must multiply this local source's chunk.
  Int needsFactor(const Int &index, const Int &chunk) {
    Variable needs(gpu, 1);
    if (step.reduces)
      gpu.when(call[&Call::op] == Operator::PreMulSum, [&] {
        Record<Place> place =
            gpu.table<Place>(operandAt(index)[&Operand::places]) + chunk;
        needs.set((place[&Place::buffer] == Buffer::Input) &
                  (place[&Place::block] != factor[&Factor::doneBlock]));
      });
    return *needs;
  }

  /// Whether this local operand's chunk holds f32, in a narrowed call.
  Int isWide(const Int &index, const Int &chunk) {
    Variable wide(gpu, 1);
    if (step.reduces)
      gpu.when(chunks.isNarrowed() != 0, [&] {
        Record<Place> place =
            gpu.table<Place>(operandAt(index)[&Operand::places]) + chunk;
        wide.set(place[&Place::buffer] != Buffer::Scratch);
      });
    return *wide;
  }
  Int elementType() const {
    return call[&Call::type] & (kernel::kNarrowed - 1);
  }

  struct Located {
    Int isAligned;
    Int writes;
  };

  /// Fills the warp's table of operands.
  Located locate(const Int &chunk, const Window &window) {
    Int first = gpu.constant(0, 32);
    Variable copied(gpu, 64), isMisaligned(gpu, 1), writes(gpu, 1);
    gpu.when(copies(*sources, *flags) & !isLink(first), [&] {
      copied.set(needsFactor(first, chunk)
                     .select(0, localAddress(first, chunk, window)));
    });
    gpu.spread(*operandCount, [&](const Int &index) {
      auto note = [&](const MoverOperand &operand) {
        operand.write(step.own.addressOf(&WarpState::operands), index);
        isMisaligned.set(*isMisaligned | operand.address.has(3));
        writes.set(*writes |
                   ((index >= *sources) & (operand.access() != Access::Skip)));
      };
      gpu.when(
          isLink(index), [&] { note(locateLink(useOf(index), chunk)); },
          [&] {
            Int address = localAddress(index, chunk, window);
            // In place, a copied chunk is already where it belongs.
            Int isThere = (index >= *sources) & (address == *copied);
            static_assert(Access::Multiplied == Access::Skip);
            Int wide = isWide(index, chunk);
            isMisaligned.set(*isMisaligned | wide);
            Int plain = MoverOperand::wideTag(wide.select(elementType(), 0));
            note({address, (isThere | needsFactor(index, chunk))
                               .select(Access::Skip, plain)});
          });
    });
    return {!gpu.any(*isMisaligned), gpu.any(*writes)};
  }

  std::optional<ReductionChoice> reduction() const {
    if (!step.reduces)
      return std::nullopt;
    return ReductionChoice{
        ReductionChoice::keyFor(elementType(), call[&Call::op],
                                (*flags).has(kernel::kFinal)),
        call.addressOf(&Call::divisor), factor.addressOf(&Factor::bits)};
  }

  void moveChunks() {
    // Short chunks would otherwise all fall to the crew's first warp.
    Variable member(gpu, 32, step.own[&WarpState::member]);
    gpu.forEach(0, row()[&Row::width], 1, [&](const Int &chunk) {
      Window window = chunks.windowOf(shapeAt(chunk));
      // No stripe is shorter than half a pack for each thread.
      gpu.when(*member * gpu.warpSize() * (kPackBytes / 2) < window.bytes, [&] {
        gpu.syncWarp();
        Located located = locate(chunk, window);
        gpu.syncWarp();
        gpu.when(located.writes, [&] {
          emitMove(gpu, watch,
                   {step.own.addressOf(&WarpState::operands),
                    *sources,
                    *operandCount - *sources,
                    window.bytes,
                    *flags,
                    located.isAligned,
                    {step.own[&WarpState::crewSize], *member},
                    reduction(),
                    step.formulas});
          readRow();
        });
      });
      member.set((*member + 1 == step.own[&WarpState::crewSize])
                     .select(0, *member + 1));
    });
  }

  /// Whether this warp is the last of its crew.
  Int arrive() {
    Variable isLast(gpu, 1);
    gpu.drainStores();
    gpu.syncWarp();
    gpu.when(gpu.seat() == 0, [&] {
      Int bit = 1 << step.own[&WarpState::member];
      // Releases this warp's part, and acquires the others' for the last.
      Int earlier =
          markOf(rowIndex).fetchOr(bit, gpu.acquireRelease(Scope::Block));
      isLast.set((earlier | bit) == (1 << step.own[&WarpState::crewSize]) - 1);
    });
    gpu.syncWarp();
    return gpu.any(*isLast);
  }

  /// All but the first word, which `signal` writes.
  void writeHeader(const LinkUse &use) {
    Pointer header = gpu.global(use.message.header());
    std::array<Int, 4> words = stamp().words();
    Int flag = use.message.flag();
    // Relaxed: each word has its own flag.
    (header + 8)
        .store(64, withFlag(words[1], flag), gpu.relaxed(Scope::System));
    gpu.storeHalves(header + kPackBytes,
                    withFlags(gpu, words[2], words[3], flag));
    gpu.when(use.message.mayBeLent(), [&] {
      Int lent = lentAddress(use);
      gpu.storeHalves(header + kLentAddressOffset,
                      withFlags(gpu, lent, lent >> 32, flag));
    });
  }

  /// One store completes a header or returns a credit, so that a row's threads
  /// share one fence.
  void signal(const LinkUse &use, const Int &isOrdered) {
    Pointer target = gpu.global(use.message.header())
                         .unless(use.receives, use.message.credit());
    Int value = use.receives.select(
        use.message.ordinal() + 1,
        withFlag(step.shared[&BlockState::callNumber], use.message.flag()));
    gpu.when(
        isOrdered,
        // Release: pairs with the peer's load in `pollLinks`.
        [&] { target.store(64, value, gpu.release(Scope::System)); },
        // Relaxed: the data has flags of its own, and all of it has been read.
        [&] { target.store(64, value, gpu.relaxed(Scope::System)); });
  }

  /// Whether there were any.
  Int cleanSlots() {
    Variable isDue(gpu, 1);
    forEachLink([&](const LinkUse &use) {
      isDue.set(*isDue | (use.receives & use.message.needsCleaning()));
    });
    Int cleans = gpu.any(*isDue);
    gpu.when(cleans, [&] {
      gpu.forEach(0, *sources, 1, [&](const Int &index) {
        gpu.when(isLink(index), [&] {
          Message message = useOf(index).message;
          gpu.when(message.needsCleaning(), [&] { message.clean(); });
        });
      });
      gpu.syncWarp();
    });
    return cleans;
  }

  void closeLinks() {
    Int isOrdered = (*flags).has(kernel::kHasSimple) | cleanSlots();
    gpu.when(needsHandover(), [&] {
      // Release: pairs with the load in `pollLinks`, on another lane.
      gpu.when(gpu.seat() == 0,
               [&] { handover().fetchAdd(1, gpu.release(Scope::Device)); });
      gpu.syncWarp();
    });
    forEachLink([&](const LinkUse &use) {
      gpu.when(!use.receives, [&] { writeHeader(use); });
      gpu.when(!use.receives | (use.operand[&Operand::isLastUse] != 0),
               [&] { signal(use, isOrdered); });
    });
    gpu.syncWarp();
    gpu.spread(*operandCount, [&](const Int &index) {
      gpu.when(isLink(index) & (operandAt(index)[&Operand::isLastUse] != 0),
               [&] { useOf(index).message.count(); });
    });
  }

  Gpu &gpu;
  Watch &watch;
  const StepContext &step;
  Record<Call> call;
  Record<Factor> factor;
  Chunks chunks;
  Int rowIndex;
  Variable rows, flags, sources, operandCount;
  /// As the row's headers give it.
  Variable blockBytes;
};

} // namespace

void emitRowAttempt(Gpu &gpu, Watch &watch, const StepContext &step,
                    const Int &index, const Watch::Spin &spin, Body ifRan) {
  Attempt(gpu, watch, step, index).emit(spin, ifRan);
}

} // namespace ccc::kernels
