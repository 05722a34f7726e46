// The callee's output is the caller's input.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "forbidden-access"'

sched.import "allreduce/one_shot.mlir"

// CHECK: allreduce/one_shot.mlir:{{[0-9:]+}} error: with 1 rank, rank 0 writes %in[0] in step 1
// CHECK: note: expected a store to %out or to scratch; %in is read-only
// CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: reached from @through_input
sched.algorithm @through_input(%in, %out) allreduce {
  call @one_shot_allreduce(%in, %in)
  step { store %in[0], %out[0] }
}
