// A warp moves a *stripe* at a time: a pack for each thread, or for seven in
// eight if the row has an `ll128` link. Long chunks go several stripes at once,
// to keep many loads in flight. The rest goes through one loop that can do
// anything: tails, odd addresses, `ll`, wide operands and the rarer reductions.

#include "compiler/codegen/kernels/Mover.h"

#include "compiler/codegen/kernels/WidePacks.h"
#include "compiler/codegen/movers/FormulaCode.h"
#include "format/kernel/Launch.h"
#include "format/kernel/Tables.h"

namespace ccc::kernels {

using kernel::kPackBytes;
using kernel::kPacksInLine;

MoverOperand MoverOperand::of(const Int &address, const Int &access,
                              const Int &sequence) {
  return {address, sequence << 2 | access};
}

Int MoverOperand::wideTag(const Int &wireType) {
  static_assert(Access::Plain == Access{});
  return wireType.to(64) << kWireTypeShift;
}

MoverOperand MoverOperand::read(const Pointer &table, const Int &index) {
  Pack entry = (table + index * kPackBytes).loadPack();
  return {entry.half(0), entry.half(1)};
}

void MoverOperand::write(const Pointer &table, const Int &index) const {
  (table + index * kPackBytes)
      .storePack(Pack::ofHalves(*address.owner(), address, tag));
}

Int copies(const Int &sources, const Int &flags) {
  return (sources == 1) & !flags.has(kernel::kFinal);
}

namespace {

/// As many as the registers of kMostThreads threads allow.
constexpr uint32_t kStripesCopiedAtOnce = 8, kStripesReducedAtOnce = 4;

/// The reductions that are worth the code of an unrolled loop.
bool isCommon(ElementType type, Operator op) {
  if (type == ElementType::F16 || type == ElementType::BF16 ||
      type == ElementType::F32)
    return op != Operator::Product;
  return op == Operator::Sum && traitsOf(type).bytes >= 4;
}

Int isMultiplied(const Move &move, const Int &source) {
  if (!move.reduction)
    return source.owner()->constant(0, 1);
  return MoverOperand::read(move.operands, source).access() ==
         Access::Multiplied;
}

/// Which pack of a stripe is this thread's.
struct Layout {
  Layout(Gpu &gpu, const Move &move)
      : seat(gpu.seat()),
        hasLines(gpu.traits.hasLL128 ? move.flags.has(kernel::kHasLL128)
                                     : gpu.constant(0, 1)),
        packsInStripe(withoutFlags(gpu.warpSize())), pack(withoutFlags(seat)),
        carriesFlag(hasLines & ((seat & kPacksInLine) == kPacksInLine)) {}

  Int withoutFlags(const Int &seats) const {
    return hasLines.select(seats - seats / (kPacksInLine + 1), seats);
  }

  Int seat;
  Int hasLines;
  Int packsInStripe;
  Int pack;
  Int carriesFlag;
};

/// Consecutive stripes. If there are several, they are whole and have no `ll`.
class Stripes {
public:
  Stripes(Gpu &gpu, Watch &watch, const Move &move, const Layout &layout,
          const Int &first, uint32_t count)
      : gpu(gpu), watch(watch), move(move), layout(layout), first(first),
        count(count), index(first * layout.packsInStripe + layout.pack),
        held(layout.carriesFlag.select(0, count > 1 ? kPackBytes : tail())) {}

  Packs load(const Int &source) {
    MoverOperand operand = MoverOperand::read(move.operands, source);
    PackVariables packs(gpu, count);
    Int access = operand.access();
    byAccess(
        (access == Access::Multiplied).select(Access::Plain, access),
        [&] {
          byWidth(
              operand, [&](const WidePack &wide) { packs.set(0, wide.load()); },
              [&] { loadPlain(operand.address, packs); });
        },
        [&] { loadLL(operand, packs); }, [&] { loadLL128(operand, packs); });
    return *packs;
  }

  void store(const Packs &packs) {
    gpu.forEach(move.sources, move.sources + move.destinations, 1,
                [&](const Int &destination) {
                  store(MoverOperand::read(move.operands, destination), packs);
                });
  }

private:
  Int tail() const {
    return min(move.bytes - min(move.bytes, index * kPackBytes), kPackBytes);
  }

  void byAccess(const Int &access, Body plain, Body ll, Body ll128) {
    auto caseOf = [](Access access, Body body) {
      return Case{{static_cast<uint32_t>(access)}, body};
    };
    std::vector<Case> cases{caseOf(Access::Plain, plain)};
    if (count == 1)
      cases.push_back(caseOf(Access::LL, ll));
    if (gpu.traits.hasLL128)
      cases.push_back(caseOf(Access::LL128, ll128));
    cases.push_back({{}, [] {}});
    gpu.choose(access, cases);
  }

  void byWidth(const MoverOperand &operand,
               llvm::function_ref<void(const WidePack &)> wide, Body usual) {
    if (count > 1 || !move.reduction)
      return usual();
    Int type = operand.wireType();
    gpu.when(
        type != 0, [&] { wide({gpu, type, operand.address, index, held}); },
        usual);
  }

  void store(const MoverOperand &operand, const Packs &packs) {
    byAccess(
        operand.access(),
        [&] {
          byWidth(
              operand, [&](const WidePack &wide) { wide.store(packs[0]); },
              [&] { storePlain(operand.address, packs); });
        },
        [&] {
          gpu.when(held != 0, [&] {
            FlaggedPack::store(gpu,
                               FlaggedPack::locate(gpu, operand.address, index),
                               packs[0], operand.flag());
          });
        },
        [&] { storeLL128(operand, packs); });
  }

  /// Calls `whole` for each stripe with the widest piece, in bytes, that the
  /// address allows, or else `byBytes`.
  void byAlignment(
      const Int &address,
      llvm::function_ref<void(uint32_t, const Pointer &, uint32_t)> whole,
      llvm::function_ref<void(const Pointer &)> byBytes) {
    Pointer start = gpu.global(address) + index * kPackBytes;
    Label done = gpu.label();
    gpu.jumpIf(held == 0, done);
    for (uint32_t piece : {kPackBytes, 4U, 2U}) {
      auto body = [&] {
        for (uint32_t i = 0; i < count; ++i)
          whole(i, start + layout.packsInStripe * (uint64_t{i} * kPackBytes),
                piece);
        gpu.jump(done);
      };
      if (count > 1 && piece == 4) {
        body();
        return gpu.place(done);
      }
      gpu.when((held == kPackBytes) & !address.to(32).has(piece - 1), body);
    }
    byBytes(start);
    gpu.place(done);
  }

  Pack loadPieces(const Pointer &pointer, uint32_t piece) {
    if (piece == kPackBytes)
      return pointer.loadPack();
    std::array<Int, 4> words;
    for (uint32_t at = 0; at < kPackBytes; at += piece)
      words[at / 4] = words[at / 4] | (pointer + at).load(8 * piece)
                                          << uint64_t{at} % 4 * 8;
    return {gpu, words};
  }

  void loadPlain(const Int &address, const PackVariables &packs) {
    byAlignment(
        address,
        [&](uint32_t stripe, const Pointer &pointer, uint32_t piece) {
          packs.set(stripe, loadPieces(pointer, piece));
        },
        [&](const Pointer &pointer) {
          Variable low(gpu, 64), high(gpu, 64);
          gpu.forEach(0, held, 1, [&](const Int &done) {
            high.set(*high << 8 | *low >> 56);
            low.set(*low << 8 | (pointer + (held - 1 - done)).load(8));
          });
          packs.set(0, Pack::ofHalves(gpu, *low, *high));
        });
  }

  void storePlain(const Int &address, const Packs &packs) {
    byAlignment(
        address,
        [&](uint32_t stripe, const Pointer &pointer, uint32_t piece) {
          if (piece == kPackBytes)
            return pointer.storePack(packs[stripe]);
          for (uint32_t at = 0; at < kPackBytes; at += piece)
            (pointer + at)
                .store(8 * piece,
                       packs[stripe][at / 4] >> uint64_t{at} % 4 * 8);
        },
        [&](const Pointer &pointer) {
          Variable low(gpu, 64, packs[0].half(0));
          Variable high(gpu, 64, packs[0].half(1));
          gpu.forEach(0, held, 1, [&](const Int &at) {
            (pointer + at).store(8, *low);
            low.set(*low >> 8 | *high << 56);
            high.set(*high >> 8);
          });
        });
  }

  // The header has come, so the data is on its way, and these spins are short.

  void loadLL(const MoverOperand &operand, const PackVariables &packs) {
    watch.await([&] {
      Variable hasArrived(gpu, 1, 1);
      gpu.when(held != 0, [&] {
        FlaggedPack pack(gpu, FlaggedPack::locate(gpu, operand.address, index));
        packs.set(0, pack.content());
        hasArrived.set(pack.hasArrived(operand.flag()));
      });
      return *hasArrived;
    });
  }

  std::vector<LineAccess> linesOf(const MoverOperand &operand) {
    Pointer start = gpu.global(operand.address) +
                    (first * gpu.warpSize() + layout.seat) * kPackBytes;
    Int firstOfLine = index - (layout.seat & kPacksInLine);
    Int isActive = count > 1 ? 1 : firstOfLine * kPackBytes < move.bytes;
    std::vector<LineAccess> lines;
    lines.reserve(count);
    for (uint32_t i = 0; i < count; ++i)
      lines.push_back({start + gpu.warpSize() * (uint64_t{i} * kPackBytes),
                       gpu.constant(1, 1) & isActive});
    return lines;
  }

  void loadLL128(const MoverOperand &operand, const PackVariables &packs) {
    std::vector<LineAccess> lines = linesOf(operand);
    watch.await([&] {
      Packs loaded = gpu.loadLines(lines);
      packs.set(loaded);
      Int hasFlags = 1;
      for (const Pack &pack : loaded)
        hasFlags = hasFlags & (pack.half(1) == operand.tag);
      return hasFlags | !(layout.carriesFlag & lines[0].isActive);
    });
  }

  void storeLL128(const MoverOperand &operand, const Packs &packs) {
    Packs flagged;
    for (const Pack &pack : packs)
      flagged.push_back(
          Pack::ofHalves(gpu, pack.half(0),
                         layout.carriesFlag.select(operand.tag, pack.half(1))));
    gpu.storeLines(linesOf(operand), flagged);
  }

  Gpu &gpu;
  Watch &watch;
  const Move &move;
  const Layout &layout;
  Int first;
  uint32_t count;
  /// This thread's pack in the first stripe, and how many of its bytes exist.
  Int index;
  Int held;
};

class Mover {
public:
  Mover(Gpu &gpu, Watch &watch, const Move &move)
      : gpu(gpu), watch(watch), move(move), layout(gpu, move), moved(gpu, 32),
        isCopy(gpu.uniform((copies(move.sources, move.flags) &
                            !isMultiplied(move, gpu.constant(0, 32)))
                               .to(32)) != 0) {}

  void emit() {
    // A short chunk is quicker with all warps on it than with few unrolled.
    Int isLong = move.bytes > move.crew.size * gpu.warpSize() * kPackBytes;
    gpu.when(isLong & move.isAligned & !move.flags.has(kernel::kHasLL), [&] {
      gpu.when(
          isCopy, [&] { moveUnrolled(kStripesCopiedAtOnce, {}); },
          [&] { reduceUnrolled(); });
    });

    Int stripes =
        wholeStripes(move.bytes + (layout.packsInStripe * kPackBytes - 1));
    gpu.forEach(*moved + move.crew.member, stripes, move.crew.size,
                [&](const Int &stripe) { moveOne(stripe); });
  }

private:
  /// Two divisions by constants are cheaper than one by a variable.
  Int wholeStripes(const Int &bytes) {
    Int packs = bytes / kPackBytes;
    return layout.hasLines.select(
        packs / (gpu.warpSize() / (kPacksInLine + 1) * kPacksInLine),
        packs / gpu.warpSize());
  }

  Packs reduce(Stripes &stripes, const Packs &first,
               std::vector<Reduction> reductions) {
    return Reducer(gpu, std::move(reductions), move.reduction.value())
        .reduce(
            first, move.sources,
            [&](const Int &source) { return stripes.load(source); },
            [&](const Int &source) { return isMultiplied(move, source); });
  }

  /// With no reductions, it copies.
  void moveUnrolled(uint32_t count, const std::vector<Reduction> &reductions) {
    moved.set(wholeStripes(move.bytes) / count * count);
    gpu.forEach(move.crew.member * count, *moved, move.crew.size * count,
                [&](const Int &first) {
                  Stripes stripes(gpu, watch, move, layout, first, count);
                  Packs packs = stripes.load(gpu.constant(0, 32));
                  stripes.store(reductions.empty()
                                    ? packs
                                    : reduce(stripes, packs, reductions));
                });
  }

  void reduceUnrolled() {
    if (!move.reduction)
      return;
    std::vector<Reduction> common = reductionsWhere(isCommon);
    gpu.when(move.reduction->isAmong(gpu, common),
             [&] { moveUnrolled(kStripesReducedAtOnce, common); });
  }

  void moveOne(const Int &stripe) {
    Stripes stripes(gpu, watch, move, layout, stripe, 1);
    PackVariables packs(gpu, 1);
    packs.set(stripes.load(gpu.constant(0, 32)));
    if (move.reduction)
      gpu.when(!isCopy,
               [&] { reduceOne(stripes, packs, move.reduction->key); });
    stripes.store(*packs);
  }

  void reduceOne(Stripes &stripes, const PackVariables &total, const Int &key) {
    auto builtIn = [&] {
      total.set(reduce(stripes, *total, portableReductions()));
    };
    if (move.formulas.empty())
      return builtIn();
    gpu.when(key < kernel::kOwnOperator, builtIn, [&] {
      gpu.forEach(1, move.sources, 1, [&](const Int &source) {
        applyFormula(total, stripes.load(source)[0], key);
      });
    });
  }

  void applyFormula(const PackVariables &total, const Pack &operand,
                    const Int &key) {
    std::vector<Case> cases;
    for (const Formula &formula : move.formulas)
      cases.push_back(
          {{kernel::kOwnOperator + sizeOf(cases)}, [&, own = &formula] {
             total.set(
                 0, {gpu, emitFormula(gpu.b, *own, gpu.traits.conversions,
                                      (*total)[0].value(), operand.value())});
           }});
    gpu.choose(key, cases);
  }

  Gpu &gpu;
  Watch &watch;
  const Move &move;
  Layout layout;
  /// The stripes that the crew has moved unrolled.
  Variable moved;
  Int isCopy;
};

} // namespace

void emitMove(Gpu &gpu, Watch &watch, Move move) {
  // A branch around a wait costs ptxas a register throughout the kernel, unless
  // it knows that the warp stays together.
  move.sources = gpu.uniform(move.sources);
  Mover(gpu, watch, move).emit();
}

} // namespace ccc::kernels
