// Emits the loops in which a warp moves its part of one chunk of a row. Each
// operand has its own protocol, so one mover serves every row.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_MOVER_H
#define CCC_COMPILER_CODEGEN_KERNELS_MOVER_H

#include "compiler/codegen/kernels/Reducer.h"
#include "compiler/codegen/kernels/Watch.h"

namespace ccc::kernels {

/// How the mover reaches an operand.
enum class Access : uint8_t {
  Plain,
  LL,
  LL128,
  /// Only a destination.
  Skip,
  /// Only a source: as Plain, and then multiplied by the call's factor.
  Multiplied = Skip,
};

/// An operand, as a warp notes it in shared memory.
struct MoverOperand {
  Int address;
  /// The message's sequence, above an Access. It is `ll128`'s flag as it is.
  Int tag;

  static MoverOperand of(const Int &address, const Int &access,
                         const Int &sequence);
  /// A Plain one that holds f32, while the row moves the wire type.
  static Int wideTag(const Int &wireType);
  static MoverOperand read(const Pointer &table, const Int &index);
  void write(const Pointer &table, const Int &index) const;
  Int access() const { return tag.to(32) & 3; }
  Int flag() const { return flagOf(tag >> 2); }
  /// The wire type of a wide one, and otherwise 0.
  Int wireType() const { return (tag >> kWireTypeShift).to(32); }

private:
  /// No link ever carries enough messages for its sequence to get there.
  static constexpr uint32_t kWireTypeShift = 60;
};

/// The warps that share a row, and one's position among them.
struct Crew {
  Int size;
  Int member;
};

/// All of it is the same in the whole warp.
struct Move {
  /// The sources, then the destinations.
  Pointer operands;
  Int sources;
  Int destinations;
  /// 32 bits.
  Int bytes;
  /// The row's.
  Int flags;
  /// Whether every address is a multiple of 4, and no operand is wide.
  Int isAligned;
  Crew crew;
  /// Nothing in a bundle that only copies.
  std::optional<ReductionChoice> reduction;
  llvm::ArrayRef<Formula> formulas;
};

/// Whether a row with these passes its one source on untouched.
Int copies(const Int &sources, const Int &flags);

void emitMove(Gpu &gpu, Watch &watch, Move move);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_MOVER_H
