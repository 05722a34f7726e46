// One rank's part in agreeing on the members of one cccCommShrink.
//
// Each posts the members that it expects, and waits until they all expect the
// same. What is known of deaths and departures only grows and reaches every
// rank, so lists that differ for that reason come to agree.

#ifndef CCC_RUNTIME_COMM_SHRINK_H
#define CCC_RUNTIME_COMM_SHRINK_H

#include "runtime/comm/Listings.h"

#include <functional>
#include <stop_token>

namespace ccc {

struct ShrinkRequest {
  /// Ascending, and without the caller.
  std::vector<uint32_t> excluded;
  /// Whether ranks that have died or left are excluded too. If not, one is an
  /// error.
  bool excludesGone = false;
};

class Shrink {
public:
  /// `seen` has, for each rank, the last version that has been acted on.
  Shrink(Job &job, Listings listings, const ShrinkRequest &request,
         std::vector<uint64_t> &seen, std::chrono::nanoseconds timeout,
         const std::stop_token &stop);
  Shrink(const Shrink &) = delete;
  ~Shrink();

  /// Starts a round.
  Status listSurvivors(std::vector<uint32_t> &survivors);
  /// The first member passes its invitation, and the others get it. False if a
  /// member has gone meanwhile.
  Result<bool> meet(cccUniqueId &invitation);
  /// For the creation: it stops if a member dies, or the caller aborts.
  std::stop_token watchMembers();
  /// For an error of the creation.
  Error blame(const Error &error) const;

private:
  bool isGone(uint32_t rank) const;
  Error explainAbsence(uint32_t rank) const;
  Result<bool> accepts(uint32_t rank, const Listing &other) const;
  void post(bool isWaiting);

  Job &job;
  Listings listings;
  const ShrinkRequest &request;
  std::vector<uint64_t> &seen;
  std::chrono::nanoseconds timeout;
  std::stop_source stopSource;
  std::stop_callback<std::function<void()>> onAbort;
  std::vector<uint32_t> members;
  Listing own;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_SHRINK_H
