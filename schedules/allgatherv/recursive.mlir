// The recursive k-nomial allgather, with blocks of any lengths.
//
// Cost: log(size) hops, and two more with guests; each rank receives every block
// but its own.
// Wins on short messages over a power of %radix ranks.

sched.import "../allgather/recursive.mlir"

sched.algorithm @recursive_allgatherv(%in, %out, %radix = 4) allgatherv
    requires(%radix >= 2) {
  call @recursive_allgather(%in, %out, radix = %radix)
}
