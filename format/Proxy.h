// A plan's network ends: what a proxy thread must move for a kernel that runs
// the plan. The proxy relays each link by itself, so only the order within a
// link matters, and a message exists exactly when its row would run.

#ifndef CCC_FORMAT_PROXY_H
#define CCC_FORMAT_PROXY_H

#include "format/Rows.h"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ccc {

struct ProxyMessage {
  /// Entries of ProxyPlan::extents, one for each chunk. A signal has none.
  Range extents;
  uint32_t slice = 0;
  /// An index into ProxyPlan::guards.
  uint32_t guard = kNone;
  SiteId site = 0;
};

struct ProxyLink {
  LinkEnd end;
  /// Those of one tile, in order.
  std::vector<ProxyMessage> messages;
};

struct ProxyPlan {
  /// Sorted by their ends. Each leads to another node.
  std::vector<ProxyLink> links;
  /// Chunks of the input or the output.
  std::vector<Chunk> extents;
  std::vector<Guard> guards;

  /// One line for each link.
  std::string str() const;
  /// "%in[0] %in[1] in slice 1 when %in[0] > 64", or "a signal".
  std::string str(const ProxyMessage &message) const;
};

/// The network ends of `rank`'s rows. This defines what a proxy program must
/// give, and serves rows that have none: sends and receives, and older bundles.
ProxyPlan networkEndsOf(const Plan &plan, std::span<const uint32_t> nodeOf,
                        uint32_t rank);

} // namespace ccc

#endif // CCC_FORMAT_PROXY_H
