// Right on one node; on several, the nodes never meet.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.import "allreduce/one_shot.mlir"

// CHECK: allreduce/one_shot.mlir:{{[0-9:]+}} error: with 2 ranks, on nodes [0 1], rank 0's %out[0] is wrong
// CHECK: note: expected in[0] of ranks 0, 1; found in[0] of rank 0
// CHECK-NEXT: allreduce/one_shot.mlir:{{[0-9:]+}} note: rank 0 ended the sum without rank 1 here, in step 1
// CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: reached from @local
sched.algorithm @local(%in, %out) allreduce {
  call @one_shot_allreduce on node (%in, %out)
}
