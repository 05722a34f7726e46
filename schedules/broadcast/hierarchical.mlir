// Hierarchical, or two-level, broadcast. Counting from the root, the first rank of
// each node leads it. One chain joins the leaders, and another runs through each
// node.
//
// Cost: nodes - 1 hops between nodes; the data enters each other node once, which
// is the least possible.
// Wins on long messages over nodes of several ranks.

sched.import "chain.mlir"

sched.algorithm @hierarchical_broadcast(%in, %out) broadcast {
  %local = team node(rotate(team, root))
  %leaders = team rail(rotate(team, root))
  stages {
    if (rank(%local) == 0) {
      call @chain_broadcast on %leaders (%in, %out, root = 0)
    }
    call @chain_broadcast on %local (%out, %out, root = 0)
  }
}
