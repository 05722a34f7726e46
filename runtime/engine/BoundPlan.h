// Rows in the form that the host engine runs: all channels together, with links
// connected and runs spelled out, so that running a row looks nothing up.

#ifndef CCC_RUNTIME_ENGINE_BOUNDPLAN_H
#define CCC_RUNTIME_ENGINE_BOUNDPLAN_H

#include "format/Rows.h"
#include "runtime/base/Error.h"
#include "runtime/engine/Geometry.h"

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace ccc {

namespace net {
class NetLink;
class Pool;
} // namespace net
class LinkTable;
struct Proof;
class SharedLink;

/// Where a chunk lies. For scratch, `block` is the chunk's number.
struct Place {
  Buffer buffer = Buffer::Input;
  uint32_t block = 0;
  uint32_t part = 0;
};

/// `position` is an operand's place among its row's: sources, then
/// destinations.
template <typename Link>
struct OperandOn {
  Link *link = nullptr;
  uint32_t position = 0;
  /// How often the row has used the link already.
  uint32_t ahead = 0;
  SiteId site = 0;
};
/// To a rank of this node, and of another.
using LinkOperand = OperandOn<SharedLink>;
using RemoteOperand = OperandOn<net::NetLink>;

struct LocalOperand {
  uint32_t position = 0;
  /// The first of as many places as the row is wide.
  uint32_t places = 0;
};

struct BoundGuard {
  Place place;
  uint64_t bytes = 0;
  bool above = false;
};

struct BoundRow {
  /// Here and in `remotes`, the receives and then the sends.
  Range links;
  uint32_t receives = 0;
  Range remotes;
  uint32_t remoteReceives = 0;
  /// The position of a local operand that holds the result. The remote sends
  /// then read it there, and are not among the destinations.
  uint32_t lent = kNone;
  /// An index into BoundPlan::sendLimits.
  uint32_t account = 0;
  Range locals;
  uint32_t sourceCount = 0;
  uint32_t destinationCount = 0;
  /// Places in the input or output that give the extents; as many as the width.
  Range shape;
  Range after;
  uint32_t guard = kNone;
  /// For a send or receive, an index into the invocation's stamps, or else
  /// kNone.
  uint32_t transfer = kNone;
  bool final = false;
  /// The first destination is in the output.
  bool writesOutput = false;
};

struct BoundLane {
  Range steps;
  uint32_t share = 0;
};

/// The compiler's plans always pass, but a slot must not overflow for any.
Status checkMessagesFit(const Plan &plan, const Plan &firstChannel,
                        const std::function<uint64_t(Protocol)> &capacityOf);

struct BoundPlan {
  static Result<BoundPlan> bind(std::span<const Plan> channels,
                                const Proof &proof, LinkTable &links,
                                bool isNarrowed = false);

  Grid grid;
  uint32_t scratchChunks = 0;
  /// Only lanes that have steps.
  std::vector<BoundLane> lanes;
  std::vector<Step> steps;
  std::vector<Wait> waits;
  std::vector<BoundRow> rows;
  std::vector<uint32_t> after;
  std::vector<BoundGuard> guards;
  std::vector<LinkOperand> linkOperands;
  std::vector<LocalOperand> localOperands;
  std::vector<Place> places;

  std::vector<RemoteOperand> remoteOperands;
  /// Null if there are none.
  net::Pool *pool = nullptr;
  /// For each lane, how many of its remote sends may be waiting.
  std::vector<uint32_t> sendLimits;
  /// Whether a row may write what another has lent.
  bool recallsLoans = false;
  /// The input and the output hold f32, and all lengths are those of a narrower
  /// type; see Narrower.h. Nothing is lent.
  bool isNarrowed = false;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_BOUNDPLAN_H
