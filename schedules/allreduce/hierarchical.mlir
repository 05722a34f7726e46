// Hierarchical allreduce: split rail, for any layout. The buffer is cut into a
// share for each rank of an average node. Each node adds up its inputs, and leaves
// share %s with the rank at seat %s; a ring across that seat of all nodes adds
// those up; then each node passes the results round. A small node's ranks keep
// several shares.
//
// Cost: 2 * (nodes - 1) hops between nodes; each node sends
// 2 * (nodes - 1) / nodes * n bytes, which is the least possible.
// Wins on long messages over nodes of several ranks.

sched.import "../broadcast/chain.mlir"
sched.import "../reduce/chain.mlir"
sched.import "one_shot.mlir"
sched.import "ring.mlir"

sched.algorithm @hierarchical_allreduce(%in, %out) allreduce
    chunks(ceil_div(size, nodes) * nodes) {
  %shares = let ceil_div(size, nodes)
  stages {
    // A chain ends at each seat. Every rank takes them in the order that they
    // reach it, so together they are a ring.
    for %part = 0 to nodes {
      for %first = 0 to %shares by size(node) {
        for %k = 1 to size(node) + 1 {
          %seat = let (rank(node) - %k) mod size(node)
          %c = let (%first + %seat) * nodes + %part
          if (%first + %seat < %shares) {
            call partial @chain_reduce on node (%in[%c], %out[%c], root = %seat)
          }
        }
      }
    }
    for %s = rank(node) to %shares by size(node) {
      %share = view %out[%s * nodes + %part for %part = 0 to nodes]
      if (nodes > 1) {
        call @ring_allreduce on across(team, %s) (%share, %share)
      } else {
        call @one_shot_allreduce on across(team, %s) (%out[%s], %out[%s])
      }
    }
    for %part = 0 to nodes {
      for %first = 0 to %shares by size(node) {
        for %k = 0 to size(node) {
          %seat = let (rank(node) - %k) mod size(node)
          %c = let (%first + %seat) * nodes + %part
          if (%first + %seat < %shares) {
            call @chain_broadcast on node (%out[%c], %out[%c], root = %seat)
          }
        }
      }
    }
  }
}
