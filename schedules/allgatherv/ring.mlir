// The ring allgather, with blocks of any lengths.
//
// Cost: size - 1 hops; each rank receives every block but its own.
// Wins over many ranks, and when a few blocks are much longer than the rest: no
// link carries a block twice.

sched.import "../allgather/ring.mlir"

sched.algorithm @ring_allgatherv(%in, %out) allgatherv {
  call @ring_allgather(%in, %out)
}
