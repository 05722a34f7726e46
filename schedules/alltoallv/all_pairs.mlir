// All-pairs alltoallv. Every block goes straight to its owner, so no rank needs
// to know any counts but its own.
//
// Cost: one hop; each rank sends what it holds for the others.
// Wins within a node, and while the links, size - 1 a rank, are few.

sched.import "../alltoall/all_pairs.mlir"

sched.algorithm @all_pairs_alltoallv(%in, %out) alltoallv {
  call @all_pairs_alltoall(%in, %out)
}
