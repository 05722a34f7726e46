// All-pairs allgatherv. Every rank sends its block straight to every other.
//
// Cost: one hop; each rank sends its block size - 1 times.
// Wins while the links, size - 1 a rank, are few.

sched.import "../allgather/all_pairs.mlir"

sched.algorithm @all_pairs_allgatherv(%in, %out) allgatherv {
  call @all_pairs_allgather(%in, %out)
}
