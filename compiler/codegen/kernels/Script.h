// The rows of a straight-line kernel, arranged for emitting.
//
// Ranks whose rows differ only in their links, their chunks and the place of a
// local source among those received share a script, and so share its code.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_SCRIPT_H
#define CCC_COMPILER_CODEGEN_KERNELS_SCRIPT_H

#include "compiler/codegen/kernels/Kernels.h"

#include <map>
#include <optional>

namespace ccc::kernels {

/// A value for each rank of a script.
using ByRank = std::map<uint32_t, uint32_t>;

/// A link's number, times this, plus how many of the call's messages come
/// before on that link, names a message.
inline constexpr uint32_t kMostMessagesOnLink = 8;

struct PieceOperand {
  /// Nothing for a message.
  std::optional<Buffer> buffer;
  /// Of a message, or of a chunk; equal on all ranks for scratch.
  ByRank name;
};

/// One chunk position of one row.
struct Piece {
  uint32_t position = 0;
  bool isSignal = false;
  bool reduces = false;
  /// The part whose extent it has.
  ByRank part;
  std::vector<PieceOperand> sources;
  /// Where the last of `sources` belongs among them.
  ByRank placeOfLast;
  std::vector<PieceOperand> destinations;
};

/// Pieces of which none reads what another stores or causes to be sent, so that
/// all their loads can be in flight at once.
using Batch = std::vector<Piece>;

struct Script {
  std::vector<uint32_t> ranks;
  uint32_t parts = 1;
  uint32_t width = 1;
  std::vector<Batch> batches;
};

std::vector<Script> scriptsOf(const StraightSchedule &schedule);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_SCRIPT_H
