// The Sparbit allgather, with blocks of any lengths.
//
// Cost: log(size) hops; each rank receives every block but its own.
// Wins on short messages over many ranks, and most where near ranks have faster
// links.

sched.import "../allgather/sparbit.mlir"

sched.algorithm @sparbit_allgatherv(%in, %out, %radix = 4) allgatherv
    requires(%radix >= 2) {
  call @sparbit_allgather(%in, %out, radix = %radix)
}
