// All-pairs reduce_scatterv. Every rank sends each block straight to its owner,
// which adds them up in rank order and rounds once. So the sums are reproducible.
//
// Cost: one hop; each rank sends every block but its own.
// Wins while the links, size - 1 a rank, are few.

sched.import "../reduce_scatter/all_pairs.mlir"

sched.algorithm @all_pairs_reduce_scatterv(%in, %out) reduce_scatterv {
  call @all_pairs_reduce_scatter(%in, %out)
}
