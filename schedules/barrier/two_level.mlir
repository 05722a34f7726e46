// Two-level barrier. The first rank of each node waits for the node, meets the
// other nodes' in a dissemination barrier, and then releases its own.
//
// Cost: log(nodes) hops between nodes; each node sends %radix - 1 signals a round.
// Wins over nodes of several ranks, unless the job is small.

sched.import "dissemination.mlir"
sched.import "fan.mlir"

sched.algorithm @two_level_barrier(%radix = 8) barrier
    requires(%radix >= 2) {
  call @fan_in on node (radix = %radix)
  if (rank(node) == 0) { call @dissemination_barrier on rail (radix = %radix) }
  call @fan_out on node (radix = %radix)
}
