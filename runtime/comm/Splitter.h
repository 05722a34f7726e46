// Makes new communicators from a communicator's ranks. Only the rank's own
// thread uses it.
//
// The members agree on who they are and on a fresh id, and then join as any job
// does, so a child shares nothing with its parent. They talk through shared
// memory or the mesh: links and call numbers are left alone. An error before
// they have agreed breaks the parent, and a later one does not.

#ifndef CCC_RUNTIME_COMM_SPLITTER_H
#define CCC_RUNTIME_COMM_SPLITTER_H

#include "runtime/bootstrap/Exchange.h"
#include "runtime/comm/Blueprint.h"
#include "runtime/comm/Shrink.h"

#include <memory>
#include <span>
#include <vector>

namespace ccc {

class Communicator;
class Job;

class Splitter {
public:
  using Child = Result<std::unique_ptr<Communicator>>;

  Splitter(Job &job, Blueprint blueprint);

  /// For a child that is to be like its parent.
  const Blueprint &heritage() const { return own; }

  /// Null for CCC_SPLIT_NOCOLOR.
  Child split(int color, int key, const Blueprint &blueprint,
              const Waiting &waiting);
  /// `members` has this rank, and none twice.
  Child subset(std::span<const uint32_t> members, const Blueprint &blueprint,
               const Waiting &waiting);
  /// It works if the parent is broken, and breaks none.
  Child shrink(const ShrinkRequest &request, const Blueprint &blueprint,
               const Waiting &waiting);

private:
  class Party;

  Status agreeOnSplit(int color, int key, Party &party);
  Status agreeOnSubset(Party &party);

  Job &job;
  Blueprint own;
  std::optional<Exchange> splits;
  /// For each rank, the version of its listing at the end of the last subset
  /// that it shared with this one.
  std::vector<uint64_t> listingsSeen;
  /// The same for shrinks.
  std::vector<uint64_t> shrinksSeen;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_SPLITTER_H
