// One try at one row: RowRunner's inner loop, in a variant for each kind of
// row.

#ifndef CCC_RUNTIME_ENGINE_ROWATTEMPT_H
#define CCC_RUNTIME_ENGINE_ROWATTEMPT_H

#include "runtime/engine/FloatMode.h"
#include "runtime/engine/Moves.h"
#include "runtime/engine/RowRunner.h"

#include <algorithm>

namespace ccc {

/// The operand counts of a row of one chunk, with no guard and no link twice.
/// Known at compile time, they turn an Attempt into straight-line code.
template <uint32_t Receives, uint32_t Sends, uint32_t Locals>
struct FixedRow {
  static constexpr bool kFixed = true, kRemote = false, kDirect = false;
  static constexpr uint32_t kOperands = Receives + Sends + Locals;
  static uint32_t receives(const BoundRow &) { return Receives; }
  static uint32_t links(const BoundRow &) { return Receives + Sends; }
  static uint32_t locals(const BoundRow &) { return Locals; }
  static uint32_t width(const BoundRow &) { return 1; }
  static uint32_t ahead(const LinkOperand &) { return 0; }
};

struct AnyRow {
  static constexpr bool kFixed = false, kRemote = false, kDirect = false;
  static constexpr uint32_t kOperands = 1;
  static uint32_t receives(const BoundRow &row) { return row.receives; }
  static uint32_t links(const BoundRow &row) { return row.links.count; }
  static uint32_t locals(const BoundRow &row) { return row.locals.count; }
  static uint32_t width(const BoundRow &row) { return row.shape.count; }
  static uint32_t ahead(const LinkOperand &operand) { return operand.ahead; }
};

/// Any row of a plan that has links to other nodes.
struct RowWithRemotes : AnyRow {
  static constexpr bool kRemote = true;
};

/// Such a row, whose messages within the node may be lent.
template <typename Counts>
struct WithLoans : Counts {
  static constexpr bool kDirect = true;
};

/// Any row of a narrowed plan. It lends nothing, but must see through the loans
/// of a peer whose call differs.
struct NarrowedRow : WithLoans<RowWithRemotes> {};

template <bool Uneven, typename Counts>
class RowRunner::Attempt {
public:
  [[gnu::flatten]] static Outcome run(RowRunner &runner, const PreparedRow &row,
                                      const Position &position) {
    Window window;
    std::array<std::byte *, Counts::kOperands> addresses;
    return Attempt{runner, row, position,
                   Counts::kFixed ? &window : runner.windows.data(),
                   Counts::kFixed ? addresses.data() : runner.addresses.data()}
        .run();
  }

  RowRunner &runner;
  const PreparedRow &row;
  const Position &position;
  Window *windows;
  std::byte **addresses;
  MessageHeader header{};
  uint64_t messageBytes = 0;
  /// Whether a source is a peer's buffer.
  bool borrows = false;
  /// What the sends within the node carry, unless it is a copy.
  std::optional<Loan> loan;
  /// Or else the one buffer that they all name.
  std::byte *sharedPayload = nullptr;

private:
  static constexpr bool kNarrowed = std::is_same_v<Counts, NarrowedRow>;

  Outcome run() {
    if (!Counts::kFixed && isGuardedOut())
      return Outcome::Ran;
    measure();
    if (Uneven && messageBytes == 0 && position.sliceIndex > 0)
      return Outcome::Ran;
    Outcome links = Counts::kRemote ? checkAllLinks() : checkLinks();
    // The message may only be lent.
    if (!Counts::kDirect && links == Outcome::Mismatch) [[unlikely]]
      return row.functions[1][Uneven](runner, row, position);
    if (links != Outcome::Ran)
      return links;
    if (!openLinks())
      return Outcome::NotReady;
    if constexpr (Counts::kRemote)
      runner.remoteOperands.open(row, message(), addresses);
    std::byte *result = nullptr;
    for (uint32_t chunk = 0; chunk < Counts::width(row); ++chunk) {
      locate(chunk);
      if (Counts::kRemote && row.lent != kNone)
        result = addresses[row.lent];
      if constexpr (kNarrowed)
        moveNarrowed(chunk);
      else
        move(windows[chunk].bytes,
             Counts::kFixed ? row.destinationCount : spareCopies());
    }
    // The job is broken, and nothing that was read may go further.
    if (Counts::kDirect && borrows && !runner.localLoans.wereHonoured())
      return Outcome::NotReady;
    closeLinks();
    if constexpr (Counts::kRemote)
      runner.remoteOperands.close(row, message(), result);
    return Outcome::Ran;
  }

  bool fansOut() const { return !Counts::kFixed && sharedPayload; }

  /// Lets the sends within the node lend their chunk, or share one copy of it.
  /// Returns how many destinations are left to be written.
  uint32_t spareCopies() {
    if (Counts::kDirect && row.lendable != kNone &&
        runner.localLoans.isAllowed())
      loan = runner.localLoans.offer({addresses[row.lendable], messageBytes});
    std::span sends(row.linkOperands + row.receives,
                    row.links.count - row.receives);
    if (!loan && row.mayFanOut && messageBytes >= kShortestFanOut)
      sharedPayload = runner.fanOut->outgoing();
    if (!loan && !sharedPayload)
      return row.destinationCount;
    for (const LinkOperand &send : sends)
      addresses[send.position] = nullptr;
    addresses[sends.front().position] = sharedPayload;
    std::byte **first = addresses + row.sourceCount;
    return std::remove(first, first + row.destinationCount, nullptr) - first;
  }

  uint64_t blockBytesOf(const Place &place) const {
    return Uneven ? runner.unevenBlock(place).bytes : runner.call.blockBytes;
  }

  bool isGuardedOut() const {
    if (row.guard == kNone)
      return false;
    const BoundGuard &guard = runner.plan.guards[row.guard];
    return (blockBytesOf(guard.place) > guard.bytes) != guard.above;
  }

  void measure() {
    const Invocation &call = runner.call;
    header = {Uneven && row.transfer != kNone
                  ? call.transferStamps[row.transfer]
                  : call.stamp,
              Uneven ? 0 : call.blockBytes};
    for (uint32_t i = 0; i < Counts::width(row); ++i) {
      const Place &place = row.places[row.shape.first + i];
      if constexpr (Uneven) {
        header.blockBytes += blockBytesOf(place);
        windows[i] =
            Geometry(runner.plan.grid, blockBytesOf(place))
                .window(place.part, position.share, position.sliceIndex);
      } else {
        windows[i] = runner.geometry.window(place.part, position.share,
                                            position.sliceIndex);
      }
      messageBytes += windows[i].bytes;
    }
  }

  Outcome checkLinks() {
    // Every source is polled, so that their cache misses overlap.
    bool ready = true;
    for (uint32_t i = 0; i < Counts::receives(row); ++i) {
      const LinkOperand &operand = row.linkOperands[i];
      const MessageHeader *sent = operand.link->peek(Counts::ahead(operand));
      ready &=
          operand.link->isWhole(Counts::ahead(operand), messageBytes) && sent;
      if (!sent)
        continue;
      if (MessageHeader got = Counts::kDirect ? sent->copied() : *sent;
          got != header) [[unlikely]] {
        if (!Uneven && got.equalsButForOffer(header)) {
          header.stamp.call = runner.call.stamp.call =
              std::min(header.stamp.call, got.stamp.call);
          continue;
        }
        runner.lastMismatch = {operand.link->end().peer, sent->stamp,
                               header.stamp, sent->copied().blockBytes,
                               header.blockBytes};
        return Outcome::Mismatch;
      }
    }
    for (uint32_t i = Counts::receives(row); ready && i < Counts::links(row);
         ++i)
      ready =
          row.linkOperands[i].link->hasRoom(Counts::ahead(row.linkOperands[i]));
    return ready ? Outcome::Ran : Outcome::NotReady;
  }

  RemoteOperands::Message message() const {
    return {header, static_cast<uint32_t>(messageBytes)};
  }

  Outcome checkAllLinks() {
    RemoteOperands &remotes = runner.remoteOperands;
    std::byte *landing = nullptr;
    if (!kNarrowed && row.remoteReceives == 1 &&
        row.movers == &MoverSet::copy && row.writesOutput &&
        row.shape.count == 1) {
      locate(0);
      landing = addresses[1];
    }
    Outcome remote = remotes.receive(row, message(), landing, runner.call.stamp,
                                     runner.lastMismatch);
    if constexpr (!Uneven)
      header.stamp = runner.call.stamp;
    Outcome local = remote == Outcome::Mismatch ? remote : checkLinks();
    if (local != Outcome::Ran)
      return local;
    // Recalling may take buffers, so it comes before they are counted.
    return remote == Outcome::Ran && recallDestinations() &&
                   remotes.canSend(row, message())
               ? Outcome::Ran
               : Outcome::NotReady;
  }

  bool recallDestinations() const {
    bool mayBeInPlace = row.movers == &MoverSet::copy && row.writesOutput &&
                        row.localOperands[0].position == 0;
    for (uint32_t chunk = 0; chunk < row.shape.count; ++chunk) {
      auto addressAt = [&](const LocalOperand &operand) {
        return addressOf(row.places[operand.places + chunk],
                         windows[chunk].offset);
      };
      for (const LocalOperand &operand :
           std::span(row.localOperands, row.locals.count)) {
        // As in `move`.
        bool isWritten = operand.position >= row.sourceCount &&
                         !(mayBeInPlace && operand.position == 1 &&
                           addressAt(operand) == addressAt(*row.localOperands));
        if (isWritten && !runner.remoteOperands.recall(
                             {addressAt(operand), windows[chunk].bytes}))
          return false;
      }
    }
    return true;
  }

  /// Fails only if the job is broken.
  bool openLinks() {
    for (uint32_t i = 0; i < Counts::links(row); ++i) {
      const LinkOperand &operand = row.linkOperands[i];
      const SharedLink &link = *operand.link;
      uint32_t ahead = Counts::ahead(operand);
      bool receives = i < Counts::receives(row);
      if (Counts::kDirect && receives && link.isLent(ahead)) {
        borrows = true;
        // Movers only read their sources.
        addresses[operand.position] = const_cast<std::byte *>(
            runner.localLoans.borrow(operand, messageBytes));
        if (!addresses[operand.position])
          return false;
        continue;
      }
      bool staged = link.stages(messageBytes);
      addresses[operand.position] = staged ? runner.stagingFor(i)
                                    : receives
                                        ? link.fetch(ahead, messageBytes)
                                        : link.outgoing(ahead, messageBytes);
      if (staged && receives)
        link.unpack(ahead, runner.stagingFor(i), messageBytes);
    }
    return true;
  }

  /// Sends first: a peer is waiting for them, and rarely for a credit.
  void closeLinks() const {
    for (uint32_t i = Counts::receives(row); i < Counts::links(row); ++i) {
      SharedLink &link = *row.linkOperands[i].link;
      if (Counts::kDirect && loan)
        runner.localLoans.lend(row.linkOperands[i], header, *loan);
      else if (fansOut())
        runner.fanOut->publish(link, header);
      else
        link.publish(header,
                     link.stages(messageBytes) ? runner.stagingFor(i) : nullptr,
                     messageBytes);
    }
    if (fansOut())
      runner.fanOut->advance();
    for (uint32_t i = 0; i < Counts::receives(row); ++i) {
      SharedLink &link = *row.linkOperands[i].link;
      link.release(Counts::kDirect && link.isLent(0) ? 0 : messageBytes);
    }
  }

  std::byte *addressOf(const Place &place, uint64_t offset) const {
    if (place.buffer == Buffer::Scratch) [[unlikely]]
      return runner.scratchStart() +
             runner.plan.grid.scratchOffset(place.block, position.slice);
    // As integers: an empty buffer may be null, and a transfer has no base.
    auto base = reinterpret_cast<uintptr_t>(
        place.buffer == Buffer::Input ? runner.call.input : runner.call.output);
    uint64_t block = Uneven ? runner.unevenBlock(place).offset
                            : place.block * runner.call.blockBytes;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte *>(base + (block + offset) *
                                                    (kNarrowed ? 2 : 1));
  }

  /// Points the operands at one chunk. In a message, it follows the one before.
  void locate(uint32_t chunk) const {
    for (uint32_t i = 0; i < Counts::locals(row); ++i) {
      const LocalOperand &operand = row.localOperands[i];
      addresses[operand.position] =
          addressOf(row.places[operand.places + chunk], windows[chunk].offset);
    }
    for (uint32_t i = 0; chunk > 0 && i < Counts::links(row); ++i)
      addresses[row.linkOperands[i].position] += windows[chunk - 1].bytes;
    if (Counts::kRemote && chunk > 0)
      for (const RemoteOperand &operand :
           row.remotes.of(runner.plan.remoteOperands))
        addresses[operand.position] += windows[chunk - 1].bytes;
  }

  void moveNarrowed(uint32_t chunk) const {
    std::span<Narrower::Operand> operands = runner.narrower.operands().first(
        row.sourceCount + row.destinationCount);
    for (size_t i = 0; i < operands.size(); ++i)
      operands[i] = {addresses[i]};
    for (const LocalOperand &operand :
         std::span(row.localOperands, row.locals.count))
      operands[operand.position].isWide =
          row.places[operand.places + chunk].buffer != Buffer::Scratch;
    bool copies = row.movers == &MoverSet::copy;
    // As in `move`. Whatever reads the chunk there will round it.
    bool isThere = copies && row.writesOutput && addresses[0] == addresses[1];
    uint32_t first = row.sourceCount + isThere;
    announce({addresses, row.sourceCount},
             {addresses + first, operands.size() - first},
             windows[chunk].bytes);
    const MoverSet &movers = *runner.call.movers;
    runner.narrower.run(
        {operands.first(row.sourceCount), operands.subspan(first),
         windows[chunk].bytes,
         (movers.*row.movers)[static_cast<size_t>(MoverShape::General)], copies,
         runner.call.divisor},
        movers);
  }

  [[gnu::always_inline]] void move(uint64_t bytes,
                                   uint32_t destinationCount) const {
    std::byte **destinations = addresses + row.sourceCount;
    bool lends = Counts::kDirect && loan;
    MoverShape shape =
        lends || fansOut() ? shapeFor(row, destinationCount) : row.moverShape;
    bool copies = row.movers == &MoverSet::copy;
    if (row.writesOutput) {
      if (copies && *destinations == *addresses) {
        // In place, the chunk is already where it belongs.
        ++destinations;
        shape =
            --destinationCount == 1 ? MoverShape::Single : MoverShape::General;
      } else if (header.blockBytes > runner.streamingBytes &&
                 // The network or a peer is about to read it.
                 !(lends && row.lendable == row.sourceCount) &&
                 !(Counts::kRemote && row.lent == row.sourceCount) &&
                 // What has just been read is in the cache anyway.
                 std::find(addresses, destinations, *destinations) ==
                     destinations) {
        shape = MoverShape::Streaming;
      }
    }
    if (bytes == 0 || destinationCount == 0)
      return;
    announce({addresses, row.sourceCount}, {destinations, destinationCount},
             bytes);
    std::span<std::byte *> written(destinations, destinationCount);
    if (bytes >= ColdWrites::kShortest && !lends &&
        shape != MoverShape::Streaming) {
      if (fansOut())
        return moveToColdBuffer(runner.fanOut->coldWrites(),
                                *std::ranges::find(written, sharedPayload),
                                shape, written, bytes);
      const LinkOperand *send = row.linkOperands + row.receives;
      if (Counts::links(row) == row.receives + 1 && send->link->coldWrites())
        return moveToColdBuffer(*send->link->coldWrites(),
                                addresses[send->position], shape, written,
                                bytes);
    }
    callMover(shape, written, bytes);
  }

  /// `buffer` is one of the destinations.
  void moveToColdBuffer(ColdWrites &cold, std::byte *&buffer, MoverShape shape,
                        std::span<std::byte *> destinations,
                        uint64_t bytes) const {
    bool streams = cold.streams();
    // Only the first destination can be streamed.
    std::byte *&first = streams ? destinations.front() : buffer;
    uint64_t start = cold.isTrial() ? __builtin_ia32_rdtsc() : 0;
    std::swap(first, buffer);
    callMover(streams ? MoverShape::Streaming : shape, destinations, bytes);
    std::swap(first, buffer);
    cold.note(bytes, cold.isTrial() ? __builtin_ia32_rdtsc() - start : 0);
  }

  [[gnu::always_inline]] void callMover(MoverShape shape,
                                        std::span<std::byte *> destinations,
                                        uint64_t bytes) const {
    Mover mover = (runner.call.movers->*row.movers)[static_cast<size_t>(shape)];
    auto call = [&] {
      mover(addresses, row.sourceCount, destinations.data(),
            destinations.size(), bytes, runner.call.divisor);
    };
    if (row.movers == &MoverSet::copy)
      return call();
    DefaultFloatMode mode;
    call();
  }
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_ROWATTEMPT_H
