// Without `partial`, the first stage divides an average by itself.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.import "allgather/ring.mlir"
sched.import "allreduce/ring.mlir"
sched.import "reduce_scatter/ring.mlir"

// CHECK: reduce_scatter/ring.mlir:{{[0-9:]+}} error: with 4 ranks, on nodes [0 0 1 1], rank 0's %out[0] is wrong
// CHECK: note: expected one 'reduce final', of in[0] of ranks 0-3, to divide an average; found one too early, of in[0] of ranks 0, 1
// CHECK-NEXT: reduce_scatter/ring.mlir:{{[0-9:]+}} note: rank 0 applied it here, in step 1
// CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: reached from @by_rail
sched.algorithm @by_rail(%in, %out) allreduce
    requires(nodes > 1 and uniform(node) and size(node) > 1) {
  %mine = shard %out over node
  stages {
    call @ring_reduce_scatter on node (%in, %mine)
    call @ring_allreduce on rail (%mine, %mine)
    call @ring_allgather on node (%mine, %out)
  }
}
