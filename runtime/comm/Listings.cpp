#include "runtime/comm/Listings.h"

#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Wire.h"

namespace ccc {

std::string describeList(std::span<const uint32_t> ranks) {
  constexpr size_t kLongest = 80;
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::span<const uint32_t> rest = ranks; !rest.empty();) {
    if (text.size() > kLongest)
      return concat(text, "... (", ranks.size(), " in all)");
    text += takeRange(rest, 3);
    text += rest.empty() ? "" : ", ";
  }
  return text;
}

Listing Listing::of(std::span<const uint32_t> list) {
  return {.digest = keyedDigest(
              "members",
              {reinterpret_cast<const char *>(list.data()), list.size_bytes()}),
          .text = list.empty() ? "no rank" : describeList(list)};
}

void Listing::setMembers(std::span<const uint32_t> list, uint32_t ranks) {
  members.assign((ranks + 63) / 64, 0);
  for (uint32_t rank : list)
    members[rank / 64] |= uint64_t{1} << rank % 64;
}

Result<Listings> Listings::open(Job &job, PinboardName name) {
  constexpr size_t kAllButMembers = 384;
  return job.openPinboard(name, kAllButMembers + job.ranks() / 8)
      .map([&](Pinboard board) { return Listings(job, board); });
}

void Listings::post(const Listing &listing,
                    std::span<const uint32_t> readers) const {
  board.post(listing.version, encode(listing.digest, listing.text,
                                     listing.invitation, listing.members));
  for (uint32_t rank : readers)
    job->doorbell(rank).ring();
}

Listing Listings::read(uint32_t rank) const {
  std::string bytes;
  Listing listing{board.read(rank, bytes)};
  bool isWhole = listing.version != 0 &&
                 Reader(bytes).get(listing.digest, listing.text,
                                   listing.invitation, listing.members);
  return isWhole ? listing : Listing();
}

bool Listings::hasLeft(uint32_t rank) const {
  return job->mesh() ? job->mesh()->hasLeft(rank) : job->hasLeft(rank);
}

} // namespace ccc
