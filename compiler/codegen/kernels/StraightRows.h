// Emits one rank's rows as straight-line code.
//
// A thread moves the same pack of every chunk, through all the rows in order.
// So it depends on no other thread of its block, and scratch is its registers.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTROWS_H
#define CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTROWS_H

#include "compiler/codegen/kernels/Watch.h"

namespace ccc::kernels {

struct StraightContext {
  Record<kernel::Call> call;
  Record<kernel::Link> links;
  Stamp stamp;
  /// For each link, the low half of its next message's number.
  std::vector<Int> numbers;
};

/// Every link that the rows send on must have room for all its messages.
void emitStraightRows(Gpu &gpu, Watch &watch, const StraightContext &context,
                      const StraightRank &rank);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTROWS_H
