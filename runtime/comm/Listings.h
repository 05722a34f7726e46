// What ranks tell each other when only some of them meet, in cccCommSubset and
// cccCommShrink.

#ifndef CCC_RUNTIME_COMM_LISTINGS_H
#define CCC_RUNTIME_COMM_LISTINGS_H

#include "runtime/bootstrap/Job.h"
#include "runtime/socket/Digest.h"

#include <span>
#include <string>
#include <vector>

namespace ccc {

/// "ranks 4, 0-2".
std::string describeList(std::span<const uint32_t> ranks);

struct Listing {
  /// For a call that was passed `list`.
  static Listing of(std::span<const uint32_t> list);
  void setMembers(std::span<const uint32_t> list, uint32_t ranks);
  bool lists(uint32_t rank) const {
    return rank / 64 < members.size() && (members[rank / 64] >> rank % 64 & 1);
  }

  /// 0 if the rank has said nothing.
  uint64_t version = 0;
  // Of the list that was passed, in order.
  Digest digest{};
  std::string text;
  cccUniqueId invitation{};
  /// A bit for each rank.
  std::vector<uint64_t> members;
};

/// Each rank's latest listing.
class Listings {
public:
  static Result<Listings> open(Job &job, PinboardName name);

  void post(const Listing &listing, std::span<const uint32_t> readers) const;
  Listing read(uint32_t rank) const;
  /// If so, its last listing can be read.
  bool hasLeft(uint32_t rank) const;

private:
  Listings(Job &job, Pinboard board) : job(&job), board(board) {}

  Job *job;
  Pinboard board;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_LISTINGS_H
