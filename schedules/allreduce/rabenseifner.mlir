// Rabenseifner's allreduce, or scatter-reduce-allgather. A logarithmic
// reduce_scatter leaves each rank with the sum of one chunk, and its mirror image
// hands the sums round. Both are Sparbit's, so no rank count needs guests.
//
// Cost: 2 * log(size) hops; each rank sends 2 * (size - 1) / size * n bytes.
// Wins on medium messages over many ranks: a ring's bytes in a tree's hops.

sched.import "../allgather/sparbit.mlir"
sched.import "../reduce_scatter/sparbit.mlir"

sched.algorithm @rabenseifner_allreduce(%in, %out, %radix = 4) allreduce
    chunks(size) requires(%radix >= 2) {
  call @sparbit_reduce_scatter(%in, %out[rank], radix = %radix)
  call @sparbit_allgather(%out[rank], %out, radix = %radix)
}
