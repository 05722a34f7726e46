#include "runtime/comm/Splitter.h"

#include "runtime/bootstrap/Greeting.h"
#include "runtime/comm/Boundary.h"
#include "runtime/comm/Communicator.h"
#include "runtime/comm/Listings.h"

#include <algorithm>

namespace ccc {
namespace {

/// One rank's part in the hand-shake of one cccCommSubset. A listing's version
/// is odd when its rank comes, and one more once that has read the others'.
class SubsetHandshake {
public:
  SubsetHandshake(Job &job, Listings listings,
                  std::span<const uint32_t> members, std::span<uint64_t> seen,
                  std::chrono::nanoseconds timeout)
      : job(job), listings(listings), members(members), seen(seen),
        timeout(timeout), own(Listing::of(members)) {
    own.setMembers(members, job.ranks());
  }

  /// The first member passes its invitation, and the others get it.
  Status run(cccUniqueId &invitation) {
    own.invitation = invitation;
    own.version = seen[job.rank()];
    Status status = meet([&](uint32_t rank) -> Result<bool> {
      // A call that does not list this rank may be one that comes earlier.
      if (other.version <= seen[rank] || !other.lists(job.rank()))
        return false;
      if (other.digest != own.digest)
        return makeError(cccInvalidUsage,
                         "cccCommSubset does not match: ", job.describe(rank),
                         " passed ", other.text, ", but rank ", job.rank(),
                         " passed ", own.text);
      if (rank == members.front())
        invitation = other.invitation;
      seen[rank] = (other.version + 1) / 2 * 2;
      return true;
    });
    // No listing may be replaced before all members have read it.
    return status.and_then([&] {
      return meet([&](uint32_t rank) -> Result<bool> {
        return other.version >= seen[rank];
      });
    });
  }

private:
  /// Posts the next version, and waits until `accepts` has been true of each
  /// member, whose listing it finds in `other`.
  template <typename Accepts>
  Status meet(Accepts accepts) {
    ++own.version;
    listings.post(own, members);
    std::vector<uint32_t> awaited(members.begin(), members.end());
    for (Backoff backoff = job.makeBackoff();;) {
      size_t kept = 0;
      for (uint32_t rank : awaited) {
        bool hasLeft = listings.hasLeft(rank);
        other = listings.read(rank);
        Result<bool> isAccepted = accepts(rank);
        if (!isAccepted)
          return tl::unexpected(isAccepted.error());
        if (!*isAccepted && hasLeft)
          return makeError(cccRemoteError, "cccCommSubset of ", own.text,
                           " cannot finish: ", job.describe(rank), " has left");
        if (!*isAccepted)
          awaited[kept++] = rank;
      }
      awaited.resize(kept);
      if (awaited.empty())
        return {};
      if (job.failed())
        return tl::unexpected(job.failure());
      if (!backoff.pause())
        continue;
      job.waitNotes().renew("cccCommSubset", awaited.front(), backoff.waited());
      if (backoff.waited() > timeout)
        return tl::unexpected(explainTimeout(awaited));
    }
  }

  Error explainTimeout(std::span<const uint32_t> awaited) {
    uint32_t first = awaited.front();
    std::string text = concat("cccCommSubset of ", own.text,
                              " timed out after ", formatSeconds(timeout), ": ",
                              job.describe(first), " has not arrived");
    other = listings.read(first);
    if (other.version % 2 != 0)
      text += concat(", but waits in a cccCommSubset of ", other.text);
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
    return members.empty() ? nullptr : join(waiting);
  }

  Child join(const Waiting &waiting) {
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

Splitter::Child Splitter::shrink(const ShrinkRequest &request,
                                 const Blueprint &blueprint,
                                 const Waiting &waiting) {
  Result<Listings> listings = Listings::open(job, PinboardName::Shrinks);
  if (!listings)
    return tl::unexpected(listings.error());
  Shrink shrink(job, *listings, request, shrinksSeen,
                blueprint.settings.timeout, waiting.stop);
  // Each round after the first has fewer members.
  for (;;) {
    Party party(job, blueprint);
    Result<bool> agreed =
        shrink.listSurvivors(party.members)
            .and_then([&] { return party.invite(); })
            .and_then([&] { return shrink.meet(party.invitation); });
    if (!agreed)
      return tl::unexpected(agreed.error());
    if (*agreed)
      return party.join({shrink.watchMembers(), waiting.isInBackground})
          .map_error([&](const Error &error) { return shrink.blame(error); });
  }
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
      .and_then([this] { return Listings::open(job, PinboardName::Subsets); })
      .and_then([&](Listings listings) {
        return SubsetHandshake(job, listings, party.members, listingsSeen,
                               own.settings.timeout)
            .run(party.invitation);
      });
}

} // namespace ccc
