// Bruck's allgather. A rank holds a run of blocks that starts with its own. In
// each round it fetches the runs that follow, so its own grows %radix times.
//
// Cost: log(size) hops; each rank sends (size - 1) / size * n bytes.
// Wins on short messages over many ranks, of any number.

sched.algorithm @bruck_allgather(%in, %out, %radix = 4) allgather
    requires(%radix >= 2) {
  step { store %in[0], %out[rank] }
  for %gap = 1 to size times %radix {
    step {
      for %k = %gap to min(%gap * %radix, size) by %gap {
        %run = let min(%gap, size - %k)
        send %out[rank to rank + %run] to (rank - %k)
        %got = recv from (rank + %k)
        store %got, %out[rank + %k to rank + %k + %run]
      }
    }
  }
}
