#include "runtime/comm/Splitter.h"

#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/Mesh.h"
#include "runtime/comm/Boundary.h"
#include "runtime/comm/Communicator.h"
#include "runtime/socket/Digest.h"

#include <algorithm>
#include <cstring>

namespace ccc {
namespace {

/// What a rank says in cccCommSubset.
struct Listing {
  struct Head {
    /// Odd when it comes, and one more once it has read the other members'. 0
    /// if it has said nothing.
    uint64_t version = 0;
    /// Of the members, in order.
    Digest digest{};
    std::array<char, 120> text{};
    cccUniqueId invitation{};
  };

  explicit Listing(uint32_t ranks) : members((ranks + 63) / 64) {}
  bool lists(uint32_t rank) const {
    return members[rank / 64] >> rank % 64 & 1;
  }
  std::string describe() const {
    return {head.text.data(), strnlen(head.text.data(), head.text.size())};
  }

  Head head;
  /// A bit for each rank.
  std::vector<uint64_t> members;
};

/// "ranks 4, 0-2".
std::string describeList(std::span<const uint32_t> members) {
  constexpr size_t kLongest = 80;
  std::string text = members.size() == 1 ? "rank " : "ranks ";
  for (std::span<const uint32_t> rest = members; !rest.empty();) {
    if (text.size() > kLongest)
      return concat(text, "... (", members.size(), " in all)");
    text += takeRange(rest, 3);
    text += rest.empty() ? "" : ", ";
  }
  return text;
}

/// Each rank's latest listing. Unlike an Exchange it has no rounds, since ranks
/// come in any company, so a reader may meet a writer.
class Listings {
public:
  static Result<Listings> open(Job &job) {
    Listings listings(job);
    if (job.mesh())
      return listings;
    return job
        .attach({kSubsetRegion, 0, 0},
                job.ranks() * listings.words.size() * sizeof(Word))
        .map([&](std::span<std::byte> region) {
          listings.shared = reinterpret_cast<Word *>(region.data());
          return listings;
        });
  }

  void post(const Listing &listing, std::span<const uint32_t> readers) {
    std::memcpy(words.data(), &listing.head, sizeof listing.head);
    std::ranges::copy(listing.members, words.begin() + kHeadWords);
    if (!shared)
      return job->mesh()->publish(kTopic, listing.head.version,
                                  {reinterpret_cast<char *>(words.data()),
                                   words.size() * sizeof(Word)});
    Word *slot = slotOf(job->rank());
    // Relaxed: the next store orders it, so a reader that sees a new word
    // cannot still see the old version.
    slot[0].store(0, std::memory_order_relaxed);
    // Release: pairs with the loads in `read`. The version comes last.
    for (size_t i = words.size(); i-- != 0;)
      slot[i].store(words[i], std::memory_order_release);
    for (uint32_t rank : readers)
      job->doorbell(rank).ring();
  }

  void read(uint32_t rank, Listing &listing) {
    if (shared) {
      const Word *slot = slotOf(rank);
      // Acquire: pairs with the stores in `post`.
      for (size_t i = 0; i < words.size(); ++i)
        words[i] = slot[i].load(std::memory_order_acquire);
      // Relaxed: the load before keeps it in place.
      if (slot[0].load(std::memory_order_relaxed) != words[0])
        words[0] = 0;
    } else {
      job->mesh()->read(kTopic, rank, 0,
                        std::as_writable_bytes(std::span(words)));
    }
    std::memcpy(static_cast<void *>(&listing.head), words.data(),
                sizeof listing.head);
    std::copy(words.begin() + kHeadWords, words.end(), listing.members.begin());
  }

  /// If so, its last listing can be read.
  bool hasLeft(uint32_t rank) const {
    return shared ? job->hasLeft(rank) : job->mesh()->hasLeft(rank);
  }

private:
  using Word = std::atomic<uint64_t>;
  static constexpr size_t kHeadWords = sizeof(Listing::Head) / sizeof(Word);
  static constexpr uint64_t kTopic = kFirstExchangeTopic + 2 * kSubsets;

  explicit Listings(Job &job)
      : job(&job), words(kHeadWords + Listing(job.ranks()).members.size()) {}
  Word *slotOf(uint32_t rank) const { return shared + rank * words.size(); }

  Job *job;
  /// Null if there are several nodes.
  Word *shared = nullptr;
  /// The last listing that was posted or read.
  std::vector<uint64_t> words;
};

/// One rank's part in the hand-shake of one cccCommSubset.
class SubsetHandshake {
public:
  SubsetHandshake(Job &job, Listings listings,
                  std::span<const uint32_t> members, std::span<uint64_t> seen,
                  std::chrono::nanoseconds timeout)
      : job(job), listings(std::move(listings)), members(members), seen(seen),
        timeout(timeout), own(job.ranks()), other(job.ranks()) {
    own.head.digest =
        keyedDigest("members", {reinterpret_cast<const char *>(members.data()),
                                members.size_bytes()});
    describeList(members).copy(own.head.text.data(), own.head.text.size());
    for (uint32_t rank : members)
      own.members[rank / 64] |= uint64_t{1} << rank % 64;
  }

  /// The first member passes its invitation, and the others get it.
  Status run(cccUniqueId &invitation) {
    own.head.invitation = invitation;
    own.head.version = seen[job.rank()];
    Status status = meet([&](uint32_t rank) -> Result<bool> {
      // A call that does not list this rank may be one that comes earlier.
      if (other.head.version <= seen[rank] || !other.lists(job.rank()))
        return false;
      if (other.head.digest != own.head.digest)
        return makeError(cccInvalidUsage,
                         "cccCommSubset does not match: ", job.describe(rank),
                         " passed ", other.describe(), ", but rank ",
                         job.rank(), " passed ", own.describe());
      if (rank == members.front())
        invitation = other.head.invitation;
      seen[rank] = (other.head.version + 1) / 2 * 2;
      return true;
    });
    // No listing may be replaced before all members have read it.
    return status.and_then([&] {
      return meet([&](uint32_t rank) -> Result<bool> {
        return other.head.version >= seen[rank];
      });
    });
  }

private:
  /// Posts the next version, and waits until `accepts` has been true of each
  /// member, whose listing it finds in `other`.
  template <typename Accepts>
  Status meet(Accepts accepts) {
    ++own.head.version;
    listings.post(own, members);
    std::vector<uint32_t> awaited(members.begin(), members.end());
    for (Backoff backoff = job.makeBackoff();;) {
      size_t kept = 0;
      for (uint32_t rank : awaited) {
        bool hasLeft = listings.hasLeft(rank);
        listings.read(rank, other);
        Result<bool> isAccepted = accepts(rank);
        if (!isAccepted)
          return tl::unexpected(isAccepted.error());
        if (!*isAccepted && hasLeft)
          return makeError(cccRemoteError, "cccCommSubset of ", own.describe(),
                           " cannot finish: ", job.describe(rank), " has left");
        if (!*isAccepted)
          awaited[kept++] = rank;
      }
      awaited.resize(kept);
      if (awaited.empty())
        return {};
      if (job.failed())
        return tl::unexpected(job.failure());
      if (backoff.pause() && backoff.waited() > timeout)
        return tl::unexpected(explainTimeout(awaited));
    }
  }

  Error explainTimeout(std::span<const uint32_t> awaited) {
    uint32_t first = awaited.front();
    std::string text = concat("cccCommSubset of ", own.describe(),
                              " timed out after ", formatSeconds(timeout), ": ",
                              job.describe(first), " has not arrived");
    listings.read(first, other);
    if (other.head.version % 2 != 0)
      text += concat(", but waits in a cccCommSubset of ", other.describe());
    if (awaited.size() > 1)
      text += concat("; also missing: ", describeList(awaited.subspan(1)));
    return {cccTimeout, text};
  }

  Job &job;
  Listings listings;
  std::span<const uint32_t> members;
  std::span<uint64_t> seen;
  std::chrono::nanoseconds timeout;
  Listing own, other;
};

} // namespace

/// The ranks of one child, as one of them knows them.
class Splitter::Party {
public:
  Party(Job &job, const Blueprint &blueprint)
      : job(job), blueprint(blueprint) {}
  Party(const Party &) = delete;
  ~Party() {
    if (hasInvited)
      withdrawInvitation(invitation);
  }

  /// Makes the invitation, if this rank is the first member.
  Status invite() {
    if (members.empty() || members.front() != job.rank())
      return {};
    bool spansNodes = !std::ranges::all_of(
        members, [this](uint32_t rank) { return job.isLocal(rank); });
    Result<cccUniqueId> made = makeInvitation(
        job.id(), spansNodes, blueprint.settings.network.interfaces);
    if (!made)
      return makeError(
          made.error().code, job.describe(job.rank()),
          " cannot make the id of a new communicator: ", made.error().message);
    invitation = *made;
    hasInvited = true;
    return {};
  }

  /// `agree` leaves the members and the invitation here.
  template <typename Agree>
  Child found(const Waiting &waiting, Agree agree) {
    {
      std::stop_callback onAbort(waiting.stop, [this] { job.abort(); });
      if (job.failed())
        return tl::unexpected(job.failure());
      if (Status status = catchExceptions(agree); !status)
        return tl::unexpected(job.fail(status.error()));
    }
    if (members.empty())
      return nullptr;
    auto rank = std::ranges::find(members, job.rank()) - members.begin();
    Blueprint child = blueprint;
    child.oversubscribed = job.oversubscribed();
    return Communicator::create({static_cast<uint32_t>(rank), sizeOf(members),
                                 acceptInvitation(job.id(), invitation)},
                                child, waiting);
  }

  /// The parent's ranks, in the child's order. Empty if this rank is in none.
  std::vector<uint32_t> members;
  cccUniqueId invitation{};

private:
  Job &job;
  const Blueprint &blueprint;
  bool hasInvited = false;
};

Splitter::Splitter(Job &job, Blueprint blueprint)
    : job(job), own(std::move(blueprint)) {}

Splitter::Child Splitter::split(int color, int key, const Blueprint &blueprint,
                                const Waiting &waiting) {
  Party party(job, blueprint);
  return party.found(waiting, [&] { return agreeOnSplit(color, key, party); });
}

Splitter::Child Splitter::subset(std::span<const uint32_t> members,
                                 const Blueprint &blueprint,
                                 const Waiting &waiting) {
  Party party(job, blueprint);
  party.members.assign(members.begin(), members.end());
  return party.found(waiting, [&] { return agreeOnSubset(party); });
}

Status Splitter::agreeOnSplit(int color, int key, Party &party) {
  constexpr std::string_view kActivity = "cccCommSplit";
  struct Wish {
    int color, key;
  };
  if (!splits) {
    Result<Exchange> opened =
        Exchange::open(job, kSplits, sizeof(cccUniqueId), own.settings.timeout);
    if (!opened)
      return tl::unexpected(opened.error());
    splits = *opened;
  }
  splits->postValue(Wish{color, key});
  if (Status status = splits->await(kActivity); !status)
    return status;
  std::vector<std::pair<int, uint32_t>> order;
  for (uint32_t rank = 0; rank < job.ranks(); ++rank)
    if (auto wish = splits->read<Wish>(rank);
        wish.color == color && color != CCC_SPLIT_NOCOLOR)
      order.emplace_back(wish.key, rank);
  std::ranges::sort(order);
  for (const auto &entry : order)
    party.members.push_back(entry.second);

  if (Status status = party.invite(); !status)
    return status;
  splits->postValue(party.invitation);
  return splits->await(kActivity).map([&] {
    if (!party.members.empty())
      party.invitation = splits->read<cccUniqueId>(party.members.front());
  });
}

Status Splitter::agreeOnSubset(Party &party) {
  listingsSeen.resize(job.ranks());
  return party.invite()
      .and_then([this] { return Listings::open(job); })
      .and_then([&](Listings listings) {
        return SubsetHandshake(job, std::move(listings), party.members,
                               listingsSeen, own.settings.timeout)
            .run(party.invitation);
      });
}

} // namespace ccc
