// K-nomial tree scatterv. The lengths go down the tree first, so that every rank
// knows how long the blocks of its subtree are.
//
// Cost: log(size) hops for the lengths and as many for the blocks; the root sends
// (%radix - 1) * log(size) messages of each.
// Wins when all blocks are known to be short, over many ranks.

sched.import "../scatter/knomial.mlir"

sched.algorithm @knomial_scatterv(%in, %out, %radix = 4) scatterv
    requires(%radix >= 2) {
  forward
  call @knomial_scatter(%in, %out, radix = %radix)
}
