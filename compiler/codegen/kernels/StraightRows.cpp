#include "compiler/codegen/kernels/StraightRows.h"

#include "compiler/codegen/kernels/Reducer.h"

namespace ccc::kernels {
namespace {

using kernel::Call;
using kernel::Cut;
using kernel::kPackBytes;
using kernel::Link;
using kernel::StraightLaunch;

/// Four threads look after a header, a word each, so a warp has this many.
/// Their data then takes most of the registers too.
constexpr uint32_t kMessagesAtOnce = 8;

struct Receive {
  const Piece *piece = nullptr;
  const ByRank *message = nullptr;
  Int isActive;
  std::optional<Pack> *result = nullptr;
};

class Emitter {
public:
  Emitter(Gpu &gpu, Watch &watch, const ScriptContext &context,
          const Script &script)
      : gpu(gpu), watch(watch), context(context), script(script),
        launch(gpu.parameter()), call(launch.part(&StraightLaunch::call)),
        cut(call.part(&Call::cut)), rank(launch[&StraightLaunch::rank]),
        offset(gpu.thread() * kPackBytes) {
    std::array<Int, 4> words = context.stamp.words();
    Int odd = gpu.thread().has(1);
    headerContent = gpu.thread().has(2).select(odd.select(words[3], words[2]),
                                               odd.select(words[1], words[0]));
  }

  void emit(const Batch &batch) {
    std::vector<std::vector<std::optional<Pack>>> sources(batch.size());
    std::vector<Receive> receives;
    for (auto [piece, packs] : llvm::zip_equal(batch, sources)) {
      packs.resize(piece.sources.size());
      for (auto [operand, pack] : llvm::zip_equal(piece.sources, packs))
        if (operand.buffer)
          pack = load(piece, operand);
        else
          receives.push_back({&piece, &operand.name, isActive(piece), &pack});
    }
    if (&batch == &script.batches.front())
      context.awaitRoom();
    for (llvm::ArrayRef<Receive> left = receives; !left.empty();) {
      // What has come keeps its registers, so many come in smaller lots.
      size_t count = receives.size() <= kMessagesAtOnce ? kMessagesAtOnce
                                                        : kMessagesAtOnce / 2;
      receive(left.take_front(count));
      left = left.drop_front(std::min(count, left.size()));
    }

    std::vector<const ByRank *> sent;
    for (auto [piece, packs] : llvm::zip_equal(batch, sources)) {
      if (!piece.isSignal)
        store(piece, reduce(piece, inOrder(piece, packs)));
      for (const PieceOperand &operand : piece.destinations)
        if (!operand.buffer && piece.position == 0)
          sent.push_back(&operand.name);
    }
    for (size_t first = 0; first < sent.size(); first += kMessagesAtOnce)
      writeHeaders(
          llvm::ArrayRef(sent).drop_front(first).take_front(kMessagesAtOnce));
  }

private:
  Int ownOf(const ByRank &values, uint32_t divisor = 1,
            uint32_t modulus = UINT32_MAX) {
    // Other scripts' ranks get a value that keeps a constant constant.
    std::vector<uint32_t> table(script.ranks.back() + 1,
                                values.begin()->second / divisor % modulus);
    for (auto [owner, value] : values)
      table[owner] = value / divisor % modulus;
    return gpu.lookUp(table, rank);
  }

  /// The message whose header this thread looks after.
  Int tendedOf(llvm::ArrayRef<const ByRank *> messages) {
    std::vector<uint32_t> table((script.ranks.back() + 1) * messages.size());
    for (auto [index, message] : llvm::enumerate(messages))
      for (auto [owner, name] : *message)
        table[owner * messages.size() + index] = name;
    return gpu.lookUp(table, rank * messages.size() +
                                 min(gpu.seat() / 4, messages.size() - 1));
  }

  Record<Link> linkOf(const Int &name) const {
    return Record<Link>(launch.addressOf(&StraightLaunch::links)) +
           name / kMostMessagesOnLink;
  }
  Message messageOf(const Int &name) const {
    Int first =
        (context.numbers + name / kMostMessagesOnLink * sizeof(uint32_t))
            .load(32);
    return {gpu, linkOf(name), first + (name & kMostMessagesOnLink - 1)};
  }
  Int payloadOf(const Int &name, const Piece &piece) const {
    return messageOf(name).payload(piece.position, script.width);
  }
  Pointer wordOf(const Int &header) {
    return gpu.global(header) + (gpu.thread() & 3) * 8;
  }

  // A call that is one slice is short enough for 32 bits.
  Int partBytes() const { return cut[&Cut::part].to(32); }
  Int blockBytes() const { return cut[&Cut::bytes].to(32); }

  /// Whether this thread has a pack in it.
  Int isActive(const Piece &piece) {
    if (piece.isSignal)
      return gpu.constant(0, 1);
    return (offset < partBytes()) &
           (partBytes() * ownOf(piece.part) + offset < blockBytes());
  }

  Pointer pointerTo(const PieceOperand &operand) {
    Int base =
        call[operand.buffer == Buffer::Input ? &Call::input : &Call::output];
    return gpu.global(base) +
           (blockBytes() * ownOf(operand.name, script.parts) +
            partBytes() * ownOf(operand.name, 1, script.parts) + offset);
  }

  Pack load(const Piece &piece, const PieceOperand &operand) {
    if (operand.buffer == Buffer::Scratch)
      return scratch.at(operand.name.begin()->second);
    PackVariables loaded(gpu, 1);
    gpu.when(isActive(piece),
             [&] { loaded.set(0, pointerTo(operand).loadPack()); });
    return (*loaded)[0];
  }

  void receive(llvm::ArrayRef<Receive> receives) {
    std::vector<const ByRank *> messages;
    std::vector<Pointer> packs;
    std::vector<Int> flags;
    for (const Receive &each : receives) {
      Int name = ownOf(*each.message);
      messages.push_back(each.message);
      packs.push_back(
          FlaggedPack::locate(gpu, payloadOf(name, *each.piece),
                              each.isActive.select(gpu.thread(), 0)));
      flags.push_back(messageOf(name).flag());
    }
    Int tended = tendedOf(messages);
    Int header = messageOf(tended).header(), flag = messageOf(tended).flag();

    Watch::Spin spin(watch);
    gpu.loop([&](Label done) {
      // Relaxed: each word has its own flag.
      Int word = wordOf(header).load(64, gpu.relaxed(Scope::System));
      Int hasCome = word == withFlag(headerContent, flag);
      for (auto [index, each] : llvm::enumerate(receives)) {
        FlaggedPack pack(gpu, packs[index]);
        *each.result = pack.content();
        hasCome = hasCome & (pack.hasArrived(flags[index]) | !each.isActive);
      }
      gpu.jumpIf(!gpu.any(!hasCome), done);
      spin.idle([&] {
        spin.judge({(word >> 32) == flag, word.to(32) != headerContent,
                    linkOf(tended)[&Link::peer], Direction::Receive, kNone,
                    header});
        watch.reportFaults();
      });
    });
  }

  void writeHeaders(llvm::ArrayRef<const ByRank *> messages) {
    gpu.when(gpu.thread() < 4 * messages.size(), [&] {
      Message message = messageOf(tendedOf(messages));
      // Relaxed: each word has its own flag.
      wordOf(message.header())
          .store(64, withFlag(headerContent, message.flag()),
                 gpu.relaxed(Scope::System));
    });
  }

  Packs inOrder(const Piece &piece,
                llvm::ArrayRef<std::optional<Pack>> loaded) {
    Packs packs;
    for (const std::optional<Pack> &pack : loaded)
      if (pack)
        packs.push_back(*pack);
    // Two operands commute.
    if (piece.placeOfLast.empty() || packs.size() <= 2)
      return packs;
    Int place = ownOf(piece.placeOfLast);
    Packs ordered;
    for (size_t i = 0; i < packs.size(); ++i)
      ordered.push_back(packs[i]
                            .unless(place < i, packs[i == 0 ? 0 : i - 1])
                            .unless(place == i, packs.back()));
    return ordered;
  }

  Pack reduce(const Piece &piece, const Packs &sources) {
    if (!piece.reduces)
      return sources[0];
    PackVariables result(gpu, 1);
    std::vector<Case> cases;
    for (Reduction reduction : reductionsWhere(kernel::isStraightReduction))
      cases.push_back({{static_cast<uint32_t>(reduction.type)}, [&, reduction] {
                         result.set(reduce(sources, reduction));
                       }});
    gpu.choose(call[&Call::type], cases);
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
    gpu.when(isActive(piece), [&] {
      for (const PieceOperand &operand : piece.destinations)
        if (!operand.buffer) {
          Int name = ownOf(operand.name);
          Pointer target =
              FlaggedPack::locate(gpu, payloadOf(name, piece), gpu.thread());
          FlaggedPack::store(gpu, target, pack, messageOf(name).flag());
        }
      for (const PieceOperand &operand : piece.destinations)
        if (operand.buffer == Buffer::Scratch)
          scratch.insert_or_assign(operand.name.begin()->second, pack);
        else if (operand.buffer)
          pointerTo(operand).storePack(pack);
    });
  }

  Gpu &gpu;
  Watch &watch;
  const ScriptContext &context;
  const Script &script;
  Record<StraightLaunch> launch;
  Record<Call> call;
  Record<Cut> cut;
  Int rank;
  /// Of this thread's pack in its chunk.
  Int offset;
  /// Of the word of a header that this thread looks after.
  Int headerContent;
  std::map<uint32_t, Pack> scratch;
};

} // namespace

void emitScript(Gpu &gpu, Watch &watch, const ScriptContext &context,
                const Script &script) {
  Emitter emitter(gpu, watch, context, script);
  for (const Batch &batch : script.batches)
    emitter.emit(batch);
  if (script.batches.empty())
    context.awaitRoom();
}

} // namespace ccc::kernels
