#include "compiler/codegen/kernels/StraightRows.h"

#include "compiler/codegen/kernels/Reducer.h"

#include <map>

namespace ccc::kernels {
namespace {

using kernel::Call;
using kernel::Cut;
using kernel::kPackBytes;
using kernel::Link;

/// Each takes ten registers while it is polled.
constexpr size_t kMostPolledAtOnce = 8;

/// One chunk position of one row.
struct Piece {
  const Row *row = nullptr;
  uint32_t position = 0;
  /// Whether this thread has a pack in it.
  Int isActive;
  /// Filled as they are loaded.
  std::vector<std::optional<Pack>> sources;
};

struct Receive {
  Piece *piece = nullptr;
  uint32_t source = 0;
  /// An index into Plan::operands.
  uint32_t operand = 0;
};

class RankEmitter {
public:
  RankEmitter(Gpu &gpu, Watch &watch, const StraightContext &context,
              const StraightRank &rank)
      : gpu(gpu), watch(watch), context(context), rank(rank), plan(rank.plan),
        cut(context.call.part(&Call::cut)), offset(gpu.thread() * kPackBytes),
        ahead(plan.operands.size()) {
    std::vector<uint32_t> uses(plan.links.size());
    for (const std::vector<uint32_t> &round : rank.rounds)
      for (uint32_t index : round)
        for (Range side :
             {plan.rows[index].sources, plan.rows[index].destinations})
          for (uint32_t i = side.first; i < side.end(); ++i)
            if (plan.operands[i].isLink())
              ahead[i] = uses[plan.operands[i].link]++;

    // A header's words are spread over four threads.
    std::array<Int, 4> words = context.stamp.words();
    Int odd = gpu.thread().has(1);
    headerContent = gpu.thread().has(2).select(odd.select(words[3], words[2]),
                                               odd.select(words[1], words[0]));
  }

  /// Rows of a round go together, with all their loads in flight at once,
  /// unless one may read what another stores.
  void emit() {
    for (const std::vector<uint32_t> &round : rank.rounds) {
      std::vector<const Row *> batch;
      bool stores = false;
      for (uint32_t index : round) {
        const Row &row = plan.rows[index];
        if (stores && hasLocal(row.sources)) {
          emitBatch(std::exchange(batch, {}));
          stores = false;
        }
        batch.push_back(&row);
        stores |= hasLocal(row.destinations);
      }
      emitBatch(batch);
    }
  }

private:
  bool hasLocal(Range side) const {
    return !llvm::all_of(side.of(plan.operands),
                         [](const Operand &each) { return each.isLink(); });
  }

  Chunk chunkAt(Range runs, uint32_t position) const {
    std::vector<Chunk> chunks;
    plan.forEachChunk(runs, [&](Chunk chunk) { chunks.push_back(chunk); });
    return chunks[position];
  }

  /// Of this thread's pack in its block. The lengths fit 32 bits here.
  Int offsetOf(Chunk chunk) const {
    return cut[&Cut::part].to(32) * (chunk.index % plan.parts) + offset;
  }

  Pointer pointerTo(Chunk chunk) {
    Int base = chunk.buffer == Buffer::Input ? context.call[&Call::input]
                                             : context.call[&Call::output];
    return gpu.global(base) +
           (cut[&Cut::bytes].to(32) * (chunk.index / plan.parts) +
            offsetOf(chunk));
  }

  Record<Link> linkOf(uint32_t operand) const {
    return context.links + gpu.constant(plan.operands[operand].link, 32);
  }
  Message messageOf(uint32_t operand) const {
    return {gpu, linkOf(operand),
            context.numbers[plan.operands[operand].link] + ahead[operand]};
  }
  Int payloadOf(uint32_t operand, uint32_t position) const {
    Int stride = (linkOf(operand)[&Link::slotBytes] / plan.width) &
                 ~(kernel::kLineBytes - 1);
    return messageOf(operand).payload() + stride * position;
  }
  Pointer headerWordOf(const Message &message) {
    return gpu.global(message.header()) + (gpu.thread() & 3) * 8;
  }

  void emitBatch(const std::vector<const Row *> &rows) {
    std::vector<Piece> pieces;
    for (const Row *row : rows)
      // A signal has a header and no chunk.
      for (uint32_t i = 0; i < std::max(row->width, 1U); ++i)
        pieces.push_back(startPiece(*row, i));

    std::vector<Receive> receives;
    for (Piece &piece : pieces)
      for (uint32_t i = 0; i < piece.sources.size(); ++i)
        if (uint32_t operand = piece.row->sources.first + i;
            plan.operands[operand].isLink())
          receives.push_back({&piece, i, operand});
    for (llvm::ArrayRef<Receive> left = receives; !left.empty();) {
      size_t count = left.size() <= kMostPolledAtOnce ? left.size()
                                                      : kMostPolledAtOnce / 2;
      receive(left.take_front(count));
      left = left.drop_front(count);
    }

    for (const Piece &piece : pieces)
      if (piece.row->width > 0)
        store(piece, reduce(piece));
    // Relaxed: each word has its own flag.
    gpu.when(gpu.thread() < 4, [&] {
      for (const Row *row : rows)
        for (uint32_t i = row->destinations.first; i < row->destinations.end();
             ++i)
          if (plan.operands[i].isLink())
            headerWordOf(messageOf(i))
                .store(64, withFlag(headerContent, messageOf(i).flag()),
                       gpu.relaxed(Scope::System));
    });
  }

  /// Loads its local sources.
  Piece startPiece(const Row &row, uint32_t position) {
    Piece piece{&row, position, gpu.constant(0, 1)};
    if (row.width > 0) {
      Chunk extent = plan.extentOf(chunkAt(row.shape, position));
      piece.isActive = (offset < cut[&Cut::part].to(32)) &
                       (offsetOf(extent) < cut[&Cut::bytes].to(32));
    }
    for (const Operand &source : row.sources.of(plan.operands)) {
      std::optional<Pack> &pack = piece.sources.emplace_back();
      if (source.isLink())
        continue;
      Chunk chunk = chunkAt(source.runs, position);
      PackVariables loaded(gpu, 1);
      if (chunk.buffer == Buffer::Scratch)
        loaded.set(0, scratch.at(chunk.index));
      else
        gpu.when(piece.isActive,
                 [&] { loaded.set(0, pointerTo(chunk).loadPack()); });
      pack = (*loaded)[0];
    }
    return piece;
  }

  void receive(llvm::ArrayRef<Receive> receives) {
    Watch::Spin spin(watch);
    gpu.loop([&](Label done) {
      Int hasCome = 1;
      std::vector<Int> hasEachCome;
      for (const Receive &each : receives) {
        Message message = messageOf(each.operand);
        const Int &isActive = each.piece->isActive;
        // Relaxed: each word has its own flag.
        Int word = headerWordOf(message).load(64, gpu.relaxed(Scope::System));
        FlaggedPack pack(gpu, payloadOf(each.operand, each.piece->position),
                         isActive.select(gpu.thread(), 0));
        each.piece->sources[each.source] = pack.content();
        hasEachCome.push_back(
            (word == withFlag(headerContent, message.flag())) &
            (pack.hasArrived(message.flag()) | !isActive));
        hasCome = hasCome & hasEachCome.back();
      }
      gpu.jumpIf(!gpu.any(!hasCome), done);
      spin.idle([&] { diagnose(receives, hasEachCome, spin); });
    });
  }

  /// Seldom run, so it is a loop over the links and not code for each.
  void diagnose(llvm::ArrayRef<Receive> receives,
                llvm::ArrayRef<Int> hasEachCome, const Watch::Spin &spin) {
    Int missing = gpu.constant(0, 32);
    for (auto [each, hasCome] : llvm::zip_equal(receives, hasEachCome))
      missing =
          missing | hasCome.select(0, 1U << plan.operands[each.operand].link);
    gpu.forEach(0, sizeOf(plan.links), 1, [&](const Int &index) {
      gpu.when(missing.has(1 << index), [&] {
        // All of a call's messages have one stamp, so its first will do.
        Record<Link> link = context.links + index;
        Message message = Message::next(gpu, link, 0);
        Int word = headerWordOf(message).load(64, gpu.relaxed(Scope::System));
        Int differs =
            ((word >> 32) == message.flag()) & (word.to(32) != headerContent);
        spin.judge({differs, differs, link[&Link::peer], Direction::Receive,
                    kNone, message.header()});
      });
    });
    watch.reportFaults();
  }

  Pack reduce(const Piece &piece) {
    Packs sources;
    for (const std::optional<Pack> &source : piece.sources)
      if (source)
        sources.push_back(*source);
    if (sources.size() == 1 && !piece.row->final)
      return sources[0];
    PackVariables result(gpu, 1);
    std::vector<Case> cases;
    for (Reduction reduction : reductionsWhere(kernel::isStraightReduction))
      cases.push_back({{static_cast<uint32_t>(reduction.type)}, [&, reduction] {
                         result.set(reduce(sources, reduction));
                       }});
    gpu.choose(context.call[&Call::type], cases);
    return (*result)[0];
  }

  Packs reduce(const Packs &sources, Reduction reduction) {
    PackArithmetic arithmetic(gpu, reduction, 1);
    if (sources.size() == 2 && PackArithmetic::addsDirectly(gpu, reduction))
      return arithmetic.addPacks({sources[0]}, {sources[1]});
    Values sum = arithmetic.widenPacks({sources[0]});
    for (const Pack &source : llvm::drop_begin(sources))
      sum = arithmetic.combine(sum, arithmetic.widenPacks({source}));
    return arithmetic.narrowToPacks(sum);
  }

  /// Sends first, since a peer is waiting.
  void store(const Piece &piece, const Pack &pack) {
    Range destinations = piece.row->destinations;
    gpu.when(piece.isActive, [&] {
      for (uint32_t i = destinations.first; i < destinations.end(); ++i)
        if (plan.operands[i].isLink())
          FlaggedPack::store(gpu, payloadOf(i, piece.position), gpu.thread(),
                             pack, messageOf(i).flag());
      for (const Operand &destination : destinations.of(plan.operands)) {
        if (destination.isLink())
          continue;
        Chunk chunk = chunkAt(destination.runs, piece.position);
        if (chunk.buffer == Buffer::Scratch)
          scratch.insert_or_assign(chunk.index, pack);
        else
          pointerTo(chunk).storePack(pack);
      }
    });
  }

  Gpu &gpu;
  Watch &watch;
  const StraightContext &context;
  const StraightRank &rank;
  const Plan &plan;
  Record<Cut> cut;
  /// Of this thread's pack in its chunk.
  Int offset;
  /// For each operand, how many messages come before its own on its link.
  std::vector<uint32_t> ahead;
  Int headerContent;
  std::map<uint32_t, Pack> scratch;
};

} // namespace

void emitStraightRows(Gpu &gpu, Watch &watch, const StraightContext &context,
                      const StraightRank &rank) {
  RankEmitter(gpu, watch, context, rank).emit();
}

} // namespace ccc::kernels
