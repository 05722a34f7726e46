// Bruck's alltoallv. The lengths go first, by the same moves, so that every rank
// knows how long the blocks are that it passes on.
//
// Cost: log(size) hops for the lengths and as many for the blocks, which each
// travel (%radix - 1) / %radix * log(size) times.
// Wins when all blocks are known to be short, over many ranks.

sched.import "../alltoall/bruck.mlir"

sched.algorithm @bruck_alltoallv(%in, %out, %radix = 4) alltoallv
    requires(%radix >= 2) {
  forward
  call @bruck_alltoall(%in, %out, radix = %radix)
}
