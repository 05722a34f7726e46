// Double binary tree allreduce. Each half of the buffer climbs a tree of its own
// to rank 0 and comes back down, while the next tile climbs. No rank but that one
// has children in both trees.
//
// Cost: 2 * log2(size) hops; a rank sends up to 2 * n bytes.
// Wins on medium and long messages over many ranks: nearly a ring's bytes in a
// tree's hops, with all hops working at once.

sched.import "../broadcast/double_tree.mlir"
sched.import "../reduce/double_tree.mlir"

sched.algorithm @double_tree_allreduce(%in, %out) allreduce {
  stages {
    call @double_tree_reduce(%in, %out, root = 0)
    call @double_tree_broadcast(%out, %out, root = 0)
  }
}
