// Emits a script as straight-line code.
//
// A thread moves the same pack of every chunk, through all the rows in order.
// So it depends on no other thread of its block, and scratch is its registers.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTROWS_H
#define CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTROWS_H

#include "compiler/codegen/kernels/Script.h"
#include "compiler/codegen/kernels/Watch.h"

namespace ccc::kernels {

/// Every link that the rows send on must have room for all its messages.
void emitScript(Gpu &gpu, Watch &watch, const Stamp &stamp,
                const Script &script);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTROWS_H
