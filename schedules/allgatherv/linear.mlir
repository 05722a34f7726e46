// The linear allgather, with blocks of any lengths.
//
// Cost: (size - 1) / %window hops; each rank sends its block size - 1 times.
// Wins on long blocks of similar lengths, over a network in which all pairs are
// equally close.

sched.import "../allgather/linear.mlir"

sched.algorithm @linear_allgatherv(%in, %out, %window = 4) allgatherv
    requires(%window >= 1) {
  call @linear_allgather(%in, %out, window = %window)
}
