#include "runtime/comm/CallBoard.h"

#include "runtime/base/Log.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Wire.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace ccc {
namespace {

constexpr uint32_t kPresentBit = 1U << 31, kOnDeviceBit = 1U << 30;
constexpr unsigned kCollectiveShift = 16, kTypeShift = 21, kOperatorShift = 26;
constexpr uint32_t kFieldMask = 31, kCollectiveMask = 15, kOperatorMask = 15;
/// With both of these bits, the position of a bundle's operator replaces the
/// type and the operator. A narrowed call's operator lacks the second.
constexpr uint32_t kNarrowedBit = 1U << 20, kOwnBits = kNarrowedBit | 1U << 29;
static_assert(kCollectives.size() <= kCollectiveMask + 1);
static_assert(LoadedOperator::kMostInCommunicator << kTypeShift == 1U << 29);
static_assert(kElementTypes.size() <= kFieldMask + 1);

struct Caller {
  uint32_t rank = 0;
  Signature signature;
};

bool isValid(const Signature &signature) {
  return static_cast<size_t>(signature.collective) < kCollectives.size() &&
         static_cast<size_t>(signature.type) < kElementTypes.size() &&
         static_cast<size_t>(signature.op) < kOperatorNames.size();
}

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
  if (odd.own != other.own)
    return passed("operator", odd.operatorName(), other.operatorName());
  if (odd.element().name != other.element().name)
    return passed("type", odd.element().name, other.element().name);
  if (odd.count != other.count && traitsOf(odd.collective).uneven)
    return concat("passed other counts than rank ", usual.rank);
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
              static_cast<uint32_t>(signature.op) << kOperatorShift |
              (signature.isNarrowed ? kNarrowedBit : 0) |
              (signature.own
                   ? kOwnBits | uint32_t{signature.ownPosition} << kTypeShift
                   : 0)};
}

Signature CallBoard::Entry::signature(OwnOperators operators) const {
  Signature signature{.count = count,
                      .root = static_cast<uint16_t>(fields),
                      .collective = static_cast<Collective>(
                          fields >> kCollectiveShift & kCollectiveMask),
                      .onDevice = (fields & kOnDeviceBit) != 0};
  if ((fields & kOwnBits) == kOwnBits) {
    signature.ownPosition = static_cast<uint8_t>(fields >> kTypeShift);
    if (signature.ownPosition < operators.size())
      signature.own = operators[signature.ownPosition];
    return signature;
  }
  signature.type = static_cast<ElementType>(fields >> kTypeShift & kFieldMask);
  signature.op =
      static_cast<Operator>(fields >> kOperatorShift & kOperatorMask);
  signature.isNarrowed = (fields & kNarrowedBit) != 0;
  return signature;
}

uint32_t CallBoard::Entry::hash() const {
  // Odd multipliers are invertible, so a difference in only one of the three
  // words always changes the hash.
  return static_cast<uint32_t>(count) * 0x9E3779B1U +
         static_cast<uint32_t>(count >> 32) * 0x85EBCA77U +
         fields * 0xC2B2AE3DU;
}

Result<std::span<std::byte>> CallBoard::attach(Job &job) {
  return job.attach({kCallBoardRegion, 0, 0}, job.seats() * sizeof(History));
}

CallBoard::CallBoard(Job &job, std::span<std::byte> region, uint64_t start,
                     OwnOperators operators)
    : histories(reinterpret_cast<History *>(region.data()), job.seats()),
      own(&histories[job.seatOf(job.rank())]), lastNumber(start), job(job),
      ownOperators(operators.begin(), operators.end()), inquirer(job),
      reports(job.mesh() ? job.ranks() : 0), versionsHeard(reports.size()) {
  if (job.mesh())
    job.setReporter(kCallsTopic,
                    [this](bool isFinal) { return report(isFinal); });
}

CallBoard::~CallBoard() {
  if (job.mesh())
    job.setReporter(kCallsTopic, nullptr);
}

void CallBoard::finish() {
  Mesh *mesh = job.mesh();
  if (job.failed() || job.isInherited())
    return;
  try {
    tellTally();
    if (!mesh)
      return;
    job.setReporter(kCallsTopic,
                    [this](bool) { return report(/*isFinal=*/true); });
    mesh->revise(kCallsTopic, report(/*isFinal=*/true));
    if (published() != 0)
      inquirer.awaitLastWords(
          [this](uint32_t rank) { return hasFinished(rank); });
  } catch (const std::bad_alloc &) {
    writeLogLine("out of memory while reporting this rank's last calls");
  }
}

const CallBoard::History &CallBoard::historyOf(uint32_t rank) const {
  static constinit const History kUnknown{};
  if (job.isLocal(rank))
    return histories[job.seatOf(rank)];
  // Acquire: pairs with the store in `takeReports`.
  const History *heard = reports[rank].history.load(std::memory_order_acquire);
  return heard ? *heard : kUnknown;
}

std::string CallBoard::report(bool isFinal) const {
  // Every rank hears every other's last report, so that one is short.
  constexpr uint64_t kInFinalReport = 8;
  uint64_t last = published();
  uint64_t length = std::min(last, isFinal ? kInFinalReport : kRemembered);
  Writer calls;
  for (uint64_t number = last - length + 1; number <= last; ++number)
    if (std::optional<Entry> entry = read(job.rank(), number))
      calls.put(static_cast<uint32_t>(number), entry->fields, entry->count);
  // The captures come last, so that they cover all these calls.
  return encode(uint8_t{isFinal}, capturesOf(job.rank())) + calls.take();
}

void CallBoard::takeReport(History &history, std::string_view bytes) {
  Reader reader(bytes);
  uint8_t isFinal = 0;
  uint64_t captures = 0;
  if (!reader.get(isFinal, captures))
    return;
  // Relaxed: as in `noteCapture`.
  history.captures.store(captures, std::memory_order_relaxed);
  uint32_t number = 0;
  for (Entry entry; reader.get(number, entry.fields, entry.count);)
    if (isValid(entry.signature()))
      history.write(number, entry);
  // Release: pairs with the load in `hasFinished`.
  history.isFinal.store(isFinal != 0, std::memory_order_release);
}

void CallBoard::takeReports() const {
  const Mesh *mesh = job.mesh();
  if (!mesh)
    return;
  std::lock_guard lock(reportsMutex);
  uint64_t heard = mesh->noticesHeard();
  if (std::exchange(noticesTaken, heard) == heard)
    return;
  mesh->readVersions(kCallsTopic, versionsHeard);
  for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
    Report &known = reports[rank];
    uint64_t version = job.isLocal(rank) ? 0 : versionsHeard[rank];
    if (std::exchange(known.version, version) == version)
      continue;
    // Relaxed: only the holder of the lock stores it.
    History *history = known.history.load(std::memory_order_relaxed);
    if (!history)
      history = &remoteHistories.emplace_back();
    takeReport(*history, mesh->read(kCallsTopic, rank));
    // Release: pairs with the load in `historyOf`.
    known.history.store(history, std::memory_order_release);
  }
}

void CallBoard::noteWait(std::chrono::nanoseconds waited) const {
  inquirer.noteWait(waited);
  if (waited >= Inquirer::kLongWait)
    takeReports();
}

bool CallBoard::consult() const { return inquirer.consult(published()); }

void CallBoard::awaitReports() const {
  while (!consult())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void CallBoard::awaitPublication(uint32_t rank, uint64_t number) const {
  constexpr int kMostSleeps = 300;
  for (int sleeps = 0; sleeps < kMostSleeps && job.isLocal(rank) &&
                       isInStep(rank) && latest(rank) < number;
       ++sleeps)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

bool CallBoard::isKnown(uint32_t rank) const {
  if (job.isLocal(rank))
    return true;
  // A rank's report comes before its answer.
  bool hasAnswered = inquirer.hasAnswered(rank);
  return hasFinished(rank) || hasAnswered;
}

bool CallBoard::hasFinished(uint32_t rank) const {
  takeReports();
  // Acquire: pairs with the store in `takeReport`.
  return historyOf(rank).isFinal.load(std::memory_order_acquire);
}

uint64_t CallBoard::capturesOf(uint32_t rank) const {
  // Relaxed: see `noteCapture`.
  return historyOf(rank).captures.load(std::memory_order_relaxed);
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
  const Slot &slot = historyOf(rank).slots[number % kRemembered];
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
  for (const Slot &slot : historyOf(rank).slots) {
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
    return entry->signature(ownOperators);
  return std::nullopt;
}

std::optional<Error> CallBoard::findDisagreement() const {
  takeReports();
  return findKnownDisagreement();
}

std::optional<Error> CallBoard::findKnownDisagreement() const {
  uint64_t last = published();
  uint64_t first = last < kRemembered ? 1 : last - kRemembered + 1;
  for (uint64_t number = first; number <= last; ++number) {
    std::optional<Entry> mine = read(job.rank(), number);
    for (uint32_t rank = 0; mine && rank < job.ranks(); ++rank) {
      std::optional<Entry> theirs = read(rank, number);
      if (theirs && *theirs != *mine && isInStep(rank))
        return describeDisagreement(number, *mine, rank, *theirs);
    }
  }
  return std::nullopt;
}

std::optional<Error> CallBoard::confirmDisagreement() const {
  return findDisagreement() && consult() ? findDisagreement() : std::nullopt;
}

uint64_t CallBoard::tallyOf(uint64_t number) const {
  // Acquire: pairs with the store in `publish`.
  uint64_t tally =
      tallies[number % kRemembered].load(std::memory_order_acquire);
  bool isRemembered = tally >> 32 == static_cast<uint32_t>(number);
  return isRemembered && !hasCaptured(job.rank()) ? tally : 0;
}

void CallBoard::tellTally() const {
  uint64_t tally = tallyOf(published());
  // Relaxed: a reader that then misses the calls only says less.
  own->tally.store(tally, std::memory_order_relaxed);
  if (job.mesh())
    job.mesh()->whisper(tally);
}

std::optional<Error> CallBoard::compareTallies() const {
  uint32_t dissenter = kNone, number = 0;
  auto compare = [&](uint32_t rank, uint64_t theirs) {
    if (uint64_t mine = tallyOf(theirs >> 32); mine && theirs && mine != theirs)
      std::tie(dissenter, number) = std::pair(rank, theirs >> 32);
  };
  if (const Mesh *mesh = job.mesh())
    mesh->forEachWhisper(std::ref(compare));
  else
    for (uint32_t rank = 0; rank < job.ranks(); ++rank)
      // Relaxed: as in `tellTally`.
      compare(rank, historyOf(rank).tally.load(std::memory_order_relaxed));
  if (dissenter == kNone)
    return std::nullopt;
  uint64_t last = published();
  return Error{cccInvalidUsage,
               concat("a collective up to #",
                      last - static_cast<uint32_t>(last - number),
                      " does not match between ", job.describe(dissenter),
                      " and rank ", job.rank(),
                      ", and is too long ago to be quoted")};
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
  for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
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
  Caller reference{usual.firstRank, usual.entry.signature(ownOperators)};
  return {cccInvalidUsage,
          concat(traitsOf(reference.signature.collective).name, " #", number,
                 " does not match: ", job.describe(odd.firstRank), ' ',
                 contrast(odd.entry.signature(ownOperators), reference))};
}

} // namespace ccc
