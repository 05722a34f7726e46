// Pairwise alltoallv. Ranks swap blocks with %window partners at a time.
//
// Cost: size / %window hops; each rank sends what it holds for the others.
// Wins over a network: the buffers in flight do not grow with the ranks.

sched.import "../alltoall/pairwise.mlir"

sched.algorithm @pairwise_alltoallv(%in, %out, %window = 4) alltoallv
    requires(%window >= 1) {
  call @pairwise_alltoall(%in, %out, window = %window)
}
