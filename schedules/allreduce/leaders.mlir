// Allreduce through leaders. The first rank of each node reduces the node's
// inputs, adds the sum up with the other leaders', and broadcasts the result.
//
// Cost: one hop between two nodes, and 2 * log(nodes) between more; the nodes
// send 2 * (nodes - 1) * n bytes in all, which is the least possible.
// Wins on short messages over nodes of several ranks.

sched.import "../broadcast/knomial.mlir"
sched.import "../reduce/knomial.mlir"
sched.import "one_shot.mlir"
sched.import "tree.mlir"

sched.algorithm @leaders_allreduce(%in, %out) allreduce {
  stages {
    call partial @knomial_reduce on node (%in, %out, root = 0, radix = 8)
    if (rank(node) == 0) {
      if (nodes == 2) {
        call @one_shot_allreduce on rail (%out, %out)
      } else {
        call @tree_allreduce on rail (%out, %out, radix = 4)
      }
    }
    call @knomial_broadcast on node (%out, %out, root = 0, radix = 8)
  }
}
