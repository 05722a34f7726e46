#include "runtime/comm/KindBoard.h"

#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Wire.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

// Every word stands alone, and is only a hint about calls that are stuck, so
// accesses are relaxed unless they say otherwise.

namespace ccc {
namespace {

/// A rank's latest unbroken run of GPU collectives. GPU calls return at once,
/// so it soon outgrows what the call board remembers.
struct DeviceRun {
  static constexpr unsigned kLengthBits = 20;
  static constexpr uint64_t kLongest = (1U << kLengthBits) - 1;

  uint64_t last, length;

  static uint64_t load(const std::atomic<uint64_t> &word) {
    // Acquire: pairs with the store in `noteDeviceCollective`, so that
    // CallBoard::isInStep knows of the run's captures.
    return word.load(std::memory_order_acquire);
  }
  static DeviceRun of(uint64_t bits) {
    return {bits >> kLengthBits, bits & kLongest};
  }
  static DeviceRun of(const std::atomic<uint64_t> &word) {
    return of(load(word));
  }
  bool contains(uint64_t number) const {
    return number <= last && last - number < length;
  }
};

/// One end's sends or receives with one peer.
struct TransferLog {
  static constexpr uint32_t kRemembered = 16;

  uint32_t count;
  /// A set bit for each that was on the GPU. The lowest is the latest.
  uint16_t kinds;
  /// 1 once a graph holds one, whose replays `count` misses.
  uint16_t captured;

  static TransferLog of(const std::atomic<uint64_t> &word) {
    return std::bit_cast<TransferLog>(word.load(std::memory_order_relaxed));
  }
};

/// Whole pairs of cache lines.
size_t wordsPerRank(uint32_t ranks) { return (1 + 2 * ranks + 15) / 16 * 16; }

} // namespace

Result<KindBoard> KindBoard::attach(Job &job, const CallBoard &calls) {
  return job
      .attach({kCallBoardRegion, 1, 0},
              job.seats() * wordsPerRank(job.ranks()) * sizeof(Word))
      .map([&](std::span<std::byte> region) {
        return KindBoard(job, calls, reinterpret_cast<Word *>(region.data()));
      });
}

KindBoard::Word &KindBoard::runOf(uint32_t rank) const {
  return words[job->seatOf(rank) * wordsPerRank(job->ranks())];
}

KindBoard::Word &KindBoard::transfersOf(uint32_t rank, uint32_t peer,
                                        Direction direction) const {
  return (&runOf(rank))[1 + 2 * peer + static_cast<uint32_t>(direction)];
}

void KindBoard::noteDeviceCollective(uint64_t number) {
  DeviceRun run = DeviceRun::of(runOf(job->rank()));
  uint64_t length = run.last + 1 == number ? run.length + 1 : 1;
  // Release: pairs with the load in DeviceRun::of.
  runOf(job->rank())
      .store(number << DeviceRun::kLengthBits |
                 std::min(length, DeviceRun::kLongest),
             std::memory_order_release);
}

void KindBoard::noteTransfer(uint32_t peer, Direction direction, bool onDevice,
                             bool captured) {
  Word &word = transfersOf(job->rank(), peer, direction);
  TransferLog log = TransferLog::of(word);
  ++log.count;
  log.kinds = log.kinds << 1 | (onDevice ? 1 : 0);
  log.captured |= captured ? 1 : 0;
  word.store(std::bit_cast<uint64_t>(log), std::memory_order_relaxed);
}

bool KindBoard::hasDeviceCollectives() const {
  return DeviceRun::of(runOf(job->rank())).last != 0;
}

std::optional<Error>
KindBoard::checkCollectives(uint32_t peer, const PeerWords &theirs) const {
  uint64_t number = calls->published();
  std::optional<Signature> own = calls->lookUp(job->rank(), number);
  if (own && !own->onDevice && DeviceRun::of(theirs.run).contains(number) &&
      theirs.isInStep)
    return Error{cccInvalidUsage,
                 concat(traitsOf(own->collective).name, " #", number,
                        " does not match: ", job->describe(job->rank()),
                        " passed ", memoryOf(false), ", rank ", peer,
                        " passed ", memoryOf(true))};
  return std::nullopt;
}

std::optional<Error>
KindBoard::checkTransfers(uint32_t peer, Direction direction,
                          const PeerWords &reported) const {
  Direction opposite =
      direction == Direction::Send ? Direction::Receive : Direction::Send;
  std::optional<uint64_t> word =
      reported.transfers[static_cast<size_t>(opposite)];
  if (!word)
    return std::nullopt;
  TransferLog own = TransferLog::of(transfersOf(job->rank(), peer, direction));
  auto theirs = std::bit_cast<TransferLog>(*word);
  auto lead = static_cast<int32_t>(own.count - theirs.count);
  int64_t gap = std::abs(int64_t{lead});
  if (gap >= TransferLog::kRemembered || own.captured || theirs.captured)
    return std::nullopt;
  (lead > 0 ? own : theirs).kinds >>= gap;
  uint32_t differing = (own.kinds ^ theirs.kinds) & UINT16_MAX >> gap;
  if (!differing)
    return std::nullopt;
  bool onDevice = own.kinds & std::bit_floor(differing);
  return Error{cccInvalidUsage, concat("a send does not match its receive: ",
                                       job->describe(job->rank()), " passed ",
                                       memoryOf(onDevice), ", rank ", peer,
                                       " passed ", memoryOf(!onDevice))};
}

std::optional<Error> KindBoard::check(uint32_t peer,
                                      const PeerWords &theirs) const {
  if (std::optional<Error> error = checkCollectives(peer, theirs))
    return error;
  for (Direction direction : {Direction::Send, Direction::Receive})
    if (std::optional<Error> error = checkTransfers(peer, direction, theirs))
      return error;
  return std::nullopt;
}

KindBoard::PeerWords KindBoard::wordsOnBoard(uint32_t peer) const {
  PeerWords theirs{DeviceRun::load(runOf(peer)), calls->isInStep(peer)};
  for (Direction direction : {Direction::Send, Direction::Receive})
    theirs.transfers[static_cast<size_t>(direction)] =
        transfersOf(peer, job->rank(), direction)
            .load(std::memory_order_relaxed);
  return theirs;
}

std::string KindBoard::report() const {
  // Every rank gets it. Of two that disagree, one has used its GPU lately, so
  // the other logs are left out.
  constexpr uint32_t kMostLogs = 256;
  Writer writer;
  writer.put(DeviceRun::load(runOf(job->rank())));
  writer.put(calls->capturesOf(job->rank()));
  uint32_t logs = 0;
  for (uint32_t peer = 0; peer < job->ranks() && logs < kMostLogs; ++peer) {
    for (Direction direction : {Direction::Send, Direction::Receive}) {
      auto log = TransferLog::of(transfersOf(job->rank(), peer, direction));
      if (log.kinds == 0 || log.captured || job->isLocal(peer))
        continue;
      writer.put(peer, static_cast<uint8_t>(direction), log);
      ++logs;
    }
  }
  return writer.take();
}

KindBoard::PeerWords KindBoard::wordsInReport(uint32_t peer) const {
  std::string bytes = job->mesh()->read(kKindsTopic, peer);
  Reader reader(bytes);
  PeerWords theirs;
  uint64_t captures = 0, log = 0;
  theirs.isInStep = reader.get(theirs.run, captures) &&
                    captures == calls->capturesOf(job->rank());
  uint32_t about = 0;
  for (uint8_t direction = 0; reader.get(about, direction, log);)
    if (about == job->rank() && direction < theirs.transfers.size())
      theirs.transfers[direction] = log;
  return theirs;
}

std::optional<Error> KindBoard::findDisagreement() const {
  for (uint32_t peer = 0; peer < job->ranks(); ++peer)
    if (peer != job->rank() && job->isLocal(peer))
      if (std::optional<Error> error = check(peer, wordsOnBoard(peer)))
        return error;
  return std::nullopt;
}

std::optional<Error> KindBoard::findRemoteDisagreement() const {
  for (uint32_t peer = 0; peer < job->ranks(); ++peer)
    if (!job->isLocal(peer))
      if (std::optional<Error> error = check(peer, wordsInReport(peer)))
        return error;
  return std::nullopt;
}

} // namespace ccc
