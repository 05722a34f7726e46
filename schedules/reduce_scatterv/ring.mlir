// The ring reduce_scatter, with blocks of any lengths.
//
// Cost: size - 1 hops; each rank sends every block but its own.
// Wins over many ranks, and when a few blocks are much longer than the rest: no
// link carries a block twice.

sched.import "../reduce_scatter/ring.mlir"

sched.algorithm @ring_reduce_scatterv(%in, %out) reduce_scatterv {
  call @ring_reduce_scatter(%in, %out)
}
