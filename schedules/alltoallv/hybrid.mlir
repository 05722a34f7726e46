// Hybrid alltoallv. Blocks of up to %limit bytes are forwarded as in Bruck's.
// Each longer one then goes straight to its owner, %window peers at a time.
//
// Cost: 2 * log(size) hops, and at most size / %window more for long blocks, which
// travel once.
// Wins over many ranks, when most blocks are short or empty and a few are long.

sched.import "../alltoall/bruck.mlir"

sched.algorithm @hybrid_alltoallv(%in, %out, %radix = 4, %limit = 256, %window = 4)
    alltoallv requires(%radix >= 2 and %limit >= 0 and %window >= 1) {
  forward up_to %limit
  call @bruck_alltoall(%in, %out, radix = %radix)

  step {
    when bytes(%in[rank]) <= %limit {} else { store %in[rank], %out[rank] }
  }
  for %first = 1 to size by %window {
    step {
      for %k = %first to min(%first + %window, size) {
        when bytes(%in[rank + %k]) <= %limit {} else {
          send %in[rank + %k] to (rank + %k)
        }
        when bytes(%out[rank - %k]) <= %limit {} else {
          %got = recv from (rank - %k)
          store %got, %out[rank - %k]
        }
      }
    }
  }
}
