// Proves a program right for one shape, by planning every rank and executing
// the rows symbolically. Pure; callable from any thread.

#ifndef CCC_FORMAT_PROVER_PROVER_H
#define CCC_FORMAT_PROVER_PROVER_H

#include "format/Diagnostic.h"
#include "format/Program.h"
#include "format/Shape.h"
#include "format/prover/Evidence.h"

#include <tl/expected.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace ccc {

enum class Check : uint8_t {
  /// The planner failed, or ranks disagree on how buffers are cut.
  Planning,
  /// The shape is past one of the prover's limits, so nothing is known.
  Limit,
  Result,
  EqualBits,
  Deadlock,
  Race,
  UninitialisedRead,
  /// A write to the input, or a use of a buffer that only the root has.
  ForbiddenAccess,
  UnmatchedMessage,
  UnequalExtents,
  /// On several nodes, the window is past limits::kWindow.
  Pool,
  /// The proxy program's messages are not those of the rows.
  Proxy,
  /// Only for a program that must keep the order of its operands.
  OperandOrder,
};

/// The name in reports, such as "equal-bits".
std::string_view nameOf(Check check);

struct Refutation {
  Check check = Check::Result;
  /// The rank at fault.
  uint32_t rank = 0;
  /// Its message starts with the shape: "with 3 ranks, ...".
  Diagnostic diagnostic;
  prover::Evidence evidence;
};

struct Proof {
  /// The fewest slots a link needs for the plans not to deadlock; at least 1.
  uint32_t depth = 1;
  /// Network links hold their messages in the sender's pool until they are
  /// received. The plans do not deadlock even if a lane starts a step that
  /// sends only once the messages of all its earlier such steps, but the last
  /// `window` - 1, have been received. This is the least such number, for
  /// `depth`, and holds whichever links are network ones.
  uint32_t window = 1;
  /// Every result that is reduced at all is reduced in one row, from the
  /// communicator's first rank to its last. All such results have equal bits.
  bool reproducible = true;
  /// Each operand of a reduction holds the inputs of the ranks that come next
  /// after those of the one before. So the operator need not commute.
  bool ordered = true;
};

/// Covers every channel of the shape, any count, and each placement that the
/// program allows. The program must apply to the shape. Messages on `direct`
/// links count as copies.
tl::expected<Proof, Refutation> prove(const Program &program,
                                      const Shape &shape);

/// The same and, on several nodes, that the schedule's proxy program gives
/// exactly the network ends of the rows. `proxy` is empty in older bundles.
tl::expected<Proof, Refutation> prove(const Program &program,
                                      const std::optional<Program> &proxy,
                                      const Shape &shape);

/// For each placement, why a rank that is in it must not lend chunks on
/// `direct` links; empty if it may. Other ranks' placements do not matter, nor
/// whether they lend. A shape that is past a limit counts as unsafe.
struct Lending {
  std::optional<Refutation> outOfPlace, inPlace;
};

/// For a shape that `prove` accepts. A program that never runs in place gets
/// its out-of-place verdict twice. An engine that lends on the links of another
/// protocol within a node, as the host's does, passes that as `lentOn`.
Lending proveLending(const Program &program, const Shape &shape,
                     Protocol lentOn = Protocol::Direct);

} // namespace ccc

#endif // CCC_FORMAT_PROVER_PROVER_H
