// RUN: ccc-opt --sched-inline --sched-to-plan --plan-chunk %s | FileCheck %s
// RUN: ccc-opt --sched-inline --sched-to-plan --plan-chunk=max-width=1 %s \
// RUN:   | FileCheck %s --check-prefix=NARROW

// CHECK-LABEL: @single_chunks
// CHECK-NEXT:  plan.cut parts (size) width (1)
sched.algorithm @single_chunks(%in, %out) allreduce chunks(size) {
  step { send %in[rank] to (rank + 1) }
}

// A local copy is no message, so its width does not count.
// CHECK-LABEL: @local_list
// CHECK-NEXT:  plan.cut parts (1) width (1)
sched.algorithm @local_list(%in, %out) alltoall {
  step {
    %all = load %in[*]
    store %in[*], %out[*]
  }
}

// CHECK-LABEL:  @known_list
// CHECK-NEXT:   plan.cut parts (1) width (min(max(ceil_div(size - 1, 2), 1), 128))
// NARROW-LABEL: @known_list
// NARROW-NEXT:  plan.cut parts (1) width (1)
sched.algorithm @known_list(%in, %out) alltoall {
  step { send %in[1 to size by 2] to (rank + 1) }
}

// All ranks need the same bound, so one that depends on the rank is not used.
// CHECK-LABEL: @list_by_rank
// CHECK-NEXT:  plan.cut parts (1) width (min(max(size, 1), 128))
sched.algorithm @list_by_rank(%in, %out) alltoall {
  step { send %in[0 to rank] to (rank + 1) }
}

// The caller's halves and the callee's chunks must both fall on parts.
// CHECK-LABEL: @two_cuts
// CHECK-NEXT:  plan.cut parts (lcm(2, size))
sched.algorithm @two_cuts(%in, %out) allreduce chunks(2) {
  call @single_chunks(%in, %out)
}

// CHECK-LABEL: @through_a_shard
// CHECK-NEXT:  plan.cut parts (size(node) * size(rail))
sched.algorithm @through_a_shard(%in, %out) allreduce {
  %mine = shard %out over node
  call @single_chunks on rail (%mine, %mine)
}

// A team across nodes has one size on every rank, and a list with an entry for
// each member needs no finer cut.
// CHECK-LABEL: @across_nodes
// CHECK-NEXT:  plan.cut parts (2 * nodes) width (1)
sched.algorithm @across_nodes(%in, %out) allreduce chunks(2 * nodes) {
  %odd = view %out[2 * %i + 1 for %i = 0 to nodes]
  call @single_chunks on across(team, rank(node)) (%odd, %odd)
}
