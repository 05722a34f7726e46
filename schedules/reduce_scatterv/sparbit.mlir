// The Sparbit reduce_scatter, with blocks of any lengths.
//
// Cost: log(size) hops; each rank sends every block but its own.
// Wins on short messages over many ranks.

sched.import "../reduce_scatter/sparbit.mlir"

sched.algorithm @sparbit_reduce_scatterv(%in, %out, %radix = 4) reduce_scatterv
    requires(%radix >= 2) {
  call @sparbit_reduce_scatter(%in, %out, radix = %radix)
}
