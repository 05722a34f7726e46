// Bruck's allgather, with blocks of any lengths.
//
// Cost: log(size) hops; each rank receives every block but its own.
// Wins on short messages over many ranks.

sched.import "../allgather/bruck.mlir"

sched.algorithm @bruck_allgatherv(%in, %out, %radix = 4) allgatherv
    requires(%radix >= 2) {
  call @bruck_allgather(%in, %out, radix = %radix)
}
