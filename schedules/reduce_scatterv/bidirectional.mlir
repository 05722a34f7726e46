// The bidirectional ring reduce_scatter, with blocks of any lengths.
//
// Cost: size / 2 hops; each rank sends every block but its own.
// Wins on long messages over links that carry both directions at once.

sched.import "../reduce_scatter/bidirectional.mlir"

sched.algorithm @bidirectional_reduce_scatterv(%in, %out) reduce_scatterv {
  call @bidirectional_reduce_scatter(%in, %out)
}
