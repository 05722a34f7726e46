#include "runtime/comm/CallBoard.h"

#include "runtime/bootstrap/Job.h"

#include <algorithm>
#include <utility>

namespace ccc {
namespace {

constexpr uint32_t kPresentBit = 1U << 31, kOnDeviceBit = 1U << 30;
constexpr unsigned kCollectiveShift = 16, kTypeShift = 21, kOperatorShift = 26;
constexpr uint32_t kFieldMask = 31, kOperatorMask = 15;
static_assert(kElementTypes.size() <= kFieldMask + 1);

struct Caller {
  uint32_t rank = 0;
  Signature signature;
};

/// "passed count 409598, rank 0 passed 409600".
std::string contrast(const Signature &odd, const Caller &usual) {
  auto passed = [&](std::string_view field, const auto &oddValue,
                    const auto &usualValue) {
    return concat("passed ", field, ' ', oddValue, ", rank ", usual.rank,
                  " passed ", usualValue);
  };
  const Signature &other = usual.signature;
  if (odd.collective != other.collective)
    return concat("called ", traitsOf(odd.collective).name, ", rank ",
                  usual.rank, " called ", traitsOf(other.collective).name);
  if (odd.onDevice != other.onDevice)
    return concat("passed ", memoryOf(odd.onDevice), ", rank ", usual.rank,
                  " passed ", memoryOf(other.onDevice));
  if (odd.type != other.type)
    return passed("type", traitsOf(odd.type).name, traitsOf(other.type).name);
  if (odd.count != other.count)
    return passed("count", odd.count, other.count);
  if (odd.op != other.op)
    return passed("operator", nameOf(odd.op), nameOf(other.op));
  return passed("root", odd.root, other.root);
}

} // namespace

CallBoard::Entry CallBoard::Entry::of(const Signature &signature) {
  return {signature.count,
          kPresentBit | (signature.onDevice ? kOnDeviceBit : 0) |
              signature.root |
              static_cast<uint32_t>(signature.collective) << kCollectiveShift |
              static_cast<uint32_t>(signature.type) << kTypeShift |
              static_cast<uint32_t>(signature.op) << kOperatorShift};
}

Signature CallBoard::Entry::signature() const {
  return {count,
          static_cast<uint16_t>(fields),
          static_cast<Collective>(fields >> kCollectiveShift & kFieldMask),
          static_cast<ElementType>(fields >> kTypeShift & kFieldMask),
          static_cast<Operator>(fields >> kOperatorShift & kOperatorMask),
          (fields & kOnDeviceBit) != 0};
}

uint32_t CallBoard::Entry::hash() const {
  // Odd multipliers are invertible, so a difference in only one of the three
  // words always changes the hash.
  return static_cast<uint32_t>(count) * 0x9E3779B1U +
         static_cast<uint32_t>(count >> 32) * 0x85EBCA77U +
         fields * 0xC2B2AE3DU;
}

Result<std::span<std::byte>> CallBoard::attach(Job &job) {
  return job.attach({kCallBoardRegion, 0, 0}, job.ranks() * sizeof(History));
}

CallBoard::CallBoard(const Job &job, std::span<std::byte> region)
    : histories(reinterpret_cast<History *>(region.data()), job.ranks()),
      own(&histories[job.rank()]), job(job) {}

uint64_t CallBoard::capturesOf(uint32_t rank) const {
  // Relaxed: see `noteCapture`.
  return histories[rank].captures.load(std::memory_order_relaxed);
}

void CallBoard::noteCapture() {
  uint64_t hash =
      (capturesOf(job.rank()) + published() + 1) * 0x9E3779B97F4A7C15;
  // Relaxed: whoever reads the call, or a later one, has acquired this too.
  own->captures.store(hash | 1, std::memory_order_relaxed);
}

bool CallBoard::isInStep(uint32_t rank) const {
  return capturesOf(rank) == capturesOf(job.rank());
}

std::optional<CallBoard::Entry> CallBoard::read(uint32_t rank,
                                                uint64_t number) const {
  const Slot &slot = histories[rank].slots[number % kRemembered];
  // Acquire, both: they pair with the releasing stores in `publish`.
  uint64_t header = slot.header.load(std::memory_order_acquire);
  uint64_t count = slot.count.load(std::memory_order_acquire);
  // Relaxed: the load before keeps it in place.
  bool torn = slot.header.load(std::memory_order_relaxed) != header;
  if (torn || !header || header >> 32 != static_cast<uint32_t>(number))
    return std::nullopt;
  return Entry{count, static_cast<uint32_t>(header)};
}

uint64_t CallBoard::latest(uint32_t rank) const {
  uint64_t near = published();
  uint64_t newest = 0;
  for (const Slot &slot : histories[rank].slots) {
    // Relaxed: nothing else is read on the strength of it.
    uint64_t header = slot.header.load(std::memory_order_relaxed);
    auto ahead = static_cast<int32_t>((header >> 32) - near);
    if (header)
      newest = std::max(newest, near + ahead);
  }
  return newest;
}

std::optional<Signature> CallBoard::lookUp(uint32_t rank,
                                           uint64_t number) const {
  if (std::optional<Entry> entry = read(rank, number))
    return entry->signature();
  return std::nullopt;
}

std::optional<Error> CallBoard::findDisagreement() const {
  uint64_t last = published();
  uint64_t first = last < kRemembered ? 1 : last - kRemembered + 1;
  for (uint64_t number = first; number <= last; ++number) {
    std::optional<Entry> mine = read(job.rank(), number);
    for (uint32_t rank = 0; mine && rank < histories.size(); ++rank) {
      std::optional<Entry> theirs = read(rank, number);
      if (theirs && *theirs != *mine && isInStep(rank))
        return describeDisagreement(number, *mine, rank, *theirs);
    }
  }
  return std::nullopt;
}

Error CallBoard::describeDisagreement(uint64_t number, Entry mine,
                                      uint32_t other, Entry theirs) const {
  // Blame the side with fewer ranks or, of equal sides, the one whose first
  // rank is higher.
  struct Side {
    Entry entry;
    uint32_t firstRank;
    uint32_t size = 0;
  };
  Side usual{mine, job.rank()}, odd{theirs, other};
  for (uint32_t rank = 0; rank < histories.size(); ++rank) {
    std::optional<Entry> entry = read(rank, number);
    for (Side *side : {&usual, &odd}) {
      if (entry != side->entry)
        continue;
      side->firstRank = std::min(side->firstRank, rank);
      ++side->size;
    }
  }
  if (std::pair(odd.size, usual.firstRank) >
      std::pair(usual.size, odd.firstRank))
    std::swap(odd, usual);
  Caller reference{usual.firstRank, usual.entry.signature()};
  return {cccInvalidUsage,
          concat(traitsOf(reference.signature.collective).name, " #", number,
                 " does not match: ", job.describe(odd.firstRank), ' ',
                 contrast(odd.entry.signature(), reference))};
}

} // namespace ccc
