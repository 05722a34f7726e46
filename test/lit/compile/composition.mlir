// Calls in every position: on teams, with roots, in stages that share scratch,
// with lanes of their own, and in a loop.
// RUN: %exits 0 ccc check %s --ranks 1-12 | FileCheck %s --implicit-check-not=warning

sched.import "allgather/ring.mlir"
sched.import "allreduce/tree.mlir"
sched.import "broadcast/knomial.mlir"
sched.import "reduce/knomial.mlir"
sched.import "reduce_scatter/ring.mlir"

// CHECK: @through_scratch: proven for 1-12 ranks
sched.algorithm @through_scratch(%in, %out) allreduce chunks(size) {
  %mine = scratch like %in[rank]
  stages {
    call @ring_reduce_scatter(%in, %mine)
    call @ring_allgather(%mine, %out)
  }
}

// Uneven nodes too.
// CHECK: @through_leaders: proven for 1-12 ranks
sched.algorithm @through_leaders(%in, %out) allreduce {
  %partial = scratch like %in[0]
  stages {
    call partial @knomial_reduce on node (%in, %partial, root = 0, radix = 2)
    if (rank(node) == 0) { call @tree_allreduce on rail (%partial, %partial) }
    call @knomial_broadcast on node (%partial, %out, root = 0)
  }
}

// CHECK: @in_pieces: proven for 1-12 ranks
sched.algorithm @in_pieces(%in, %out) allreduce chunks(3) {
  for %i = 0 to 3 { call @tree_allreduce(%in[%i], %out[%i], radix = %i + 1) }
}
