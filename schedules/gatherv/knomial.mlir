// K-nomial tree gatherv. The lengths go up the tree first, so that every rank
// knows how long the blocks of its subtree are.
//
// Cost: log(size) hops for the lengths and as many for the blocks; the root
// receives (%radix - 1) * log(size) messages of each.
// Wins when all blocks are known to be short, over many ranks.

sched.import "../gather/knomial.mlir"

sched.algorithm @knomial_gatherv(%in, %out, %radix = 4) gatherv
    requires(%radix >= 2) {
  forward
  call @knomial_gather(%in, %out, radix = %radix)
}
