// The recursive k-nomial reduce_scatter, with blocks of any lengths.
//
// Cost: log(size) hops, and two more with guests; each rank sends every block but
// its own, and a guest that too.
// Wins on short messages over a power of %radix ranks.

sched.import "../reduce_scatter/recursive.mlir"

sched.algorithm @recursive_reduce_scatterv(%in, %out, %radix = 4) reduce_scatterv
    requires(%radix >= 2) {
  call @recursive_reduce_scatter(%in, %out, radix = %radix)
}
