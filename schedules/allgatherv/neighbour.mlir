// The neighbour exchange allgather, with blocks of any lengths.
//
// Cost: size / 2 hops; each rank receives every block but its own.
// Wins on medium messages where only neighbours are close.

sched.import "../allgather/neighbour.mlir"

sched.algorithm @neighbour_allgatherv(%in, %out) allgatherv
    requires(size mod 2 == 0) {
  call @neighbour_allgather(%in, %out)
}
