// Moves a chunk of a call whose input and output hold f32, while its links and
// scratch hold a narrower type.
//
// What a row reads from the input or the output is rounded first, and what it
// writes there is widened, which is exact. So the rows compute what they would
// on buffers of the narrow type, and their proof holds as it is.

#ifndef CCC_RUNTIME_ENGINE_NARROWER_H
#define CCC_RUNTIME_ENGINE_NARROWER_H

#include "runtime/engine/MoverSet.h"

#include <span>
#include <vector>

namespace ccc {

class Narrower {
public:
  struct Operand {
    std::byte *address = nullptr;
    /// Whether it holds f32.
    bool isWide = false;
  };
  struct Move {
    std::span<const Operand> sources, destinations;
    /// Of the narrow type.
    uint64_t bytes = 0;
    /// Of shape General.
    Mover mover = nullptr;
    bool copies = false;
    uint64_t divisor = 1;
  };

  /// For rows with at most so many operands, and so many local ones.
  void prepare(size_t operandCount, size_t localCount);
  /// For the caller to describe a row in.
  std::span<Operand> operands() { return described; }
  /// Allocates nothing.
  void run(const Move &move, const MoverSet &movers);

private:
  /// A few of these stay in the first cache.
  struct alignas(64) Piece {
    std::array<std::byte, 4096> bytes;
  };

  std::vector<Operand> described;
  std::vector<Piece> pieces;
  std::vector<const std::byte *> sources;
  std::vector<std::byte *> destinations;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_NARROWER_H
