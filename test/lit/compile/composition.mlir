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

// Scratch into and out of a callee's lanes, with stages and without.
// CHECK: @around_lanes: proven for 1-12 ranks
sched.algorithm @around_lanes(%in, %out) allreduce {
  %before = scratch like %in[0]
  %after = scratch like %in[0]
  %last = scratch like %in[0]
  step { store %in[0], %before[0] }
  call @tree_allreduce(%before, %after)
  stages {
    step { store %after[0], %last[0] }
    step { store %last[0], %out[0] }
  }
  step { store %last[0], %out[0] }
}

// CHECK: @in_both_branches: proven for 1-12 ranks
sched.algorithm @in_both_branches(%in, %out) allreduce {
  if (rank == 0) { call @tree_allreduce(%in, %out) } else { call @tree_allreduce(%in, %out) }
}

// A cut that is not made must not be computed either.
sched.algorithm private @in_halves(%in, %out) allreduce chunks(size / 2) {
  for %i = 0 to size / 2 { call @tree_allreduce(%in[%i], %out[%i]) }
}
// CHECK: @guarded_cuts: proven for 1-12 ranks
sched.algorithm @guarded_cuts(%in, %out) allreduce {
  if (size == 1) {
    call @tree_allreduce(%in, %out)
  } else if (uniform(node)) {
    %mine = shard %out over node
    call partial @ring_reduce_scatter on node (%in, %mine)
    call @tree_allreduce on rail (%mine, %mine)
    call @ring_allgather on node (%mine, %out)
  } else {
    call @in_halves(%in, %out)
  }
}

sched.algorithm private @names_main() barrier {
  lane @side { step { signal to (rank + 1) port @main } }
  step { wait from (rank - 1) }
  lane @late { after @main }
}
// CHECK: @main_in_a_callee: proven for 2 ranks
sched.algorithm @main_in_a_callee() barrier requires(size == 2) {
  call @names_main()
}
