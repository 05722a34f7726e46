// Rabenseifner's reduce: the mirror image of the scatter-allgather broadcast. A
// logarithmic reduce_scatter leaves each rank with the sum of one chunk, and a
// k-nomial tree gathers those.
//
// Cost: 2 * log(size) hops; the root receives 2 * (size - 1) / size * n bytes.
// Wins on medium messages over many ranks, too short to fill a pipeline.

sched.import "../gather/knomial.mlir"
sched.import "../reduce_scatter/sparbit.mlir"

sched.algorithm @rabenseifner_reduce(%in, %out, %radix = 4) reduce
    chunks(size) requires(%radix >= 2) {
  %sum = scratch like %in[rank]
  call @sparbit_reduce_scatter(%in, %sum, radix = %radix)
  call @knomial_gather(%sum, %out, radix = %radix)
}
