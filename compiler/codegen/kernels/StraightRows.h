// Emits a script as straight-line code.
//
// A thread moves the same pack of every chunk, through all the rows in order.
// So it depends on no other thread of its block, and scratch is its registers.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTROWS_H
#define CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTROWS_H

#include "compiler/codegen/kernels/Script.h"
#include "compiler/codegen/kernels/Watch.h"

namespace ccc::kernels {

struct ScriptContext {
  Stamp stamp;
  /// In shared memory: for each link, the low half of its next message's
  /// number.
  Pointer numbers;
  /// Fills `numbers`, and waits until the links have room for all that the call
  /// sends. It is emitted once the first loads are in flight.
  Body awaitRoom;
};

void emitScript(Gpu &gpu, Watch &watch, const ScriptContext &context,
                const Script &script);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTROWS_H
