// Hierarchical, or two-level, reduce: the mirror image of the broadcast. A chain
// through each node ends at its leader, and a chain of the leaders ends at the root.
//
// Cost: nodes - 1 hops between nodes; each other node sends n bytes, which is the
// least possible.
// Wins on long messages over nodes of several ranks.

sched.import "chain.mlir"

sched.algorithm @hierarchical_reduce(%in, %out) reduce {
  %local = team node(rotate(team, root))
  %leaders = team rail(rotate(team, root))
  %sum = scratch like %in[0]
  stages {
    call partial @chain_reduce on %local (%in, %sum, root = 0)
    if (rank(%local) == 0) {
      call @chain_reduce on %leaders (%sum, %out, root = 0)
    }
  }
}
