// Sparbit allgather. Every block goes down a k-nomial tree from its owner, and
// the trees' messages between two ranks travel as one. Unlike in Bruck's, the
// distances shrink as the messages grow.
//
// Cost: log(size) hops; each rank sends (size - 1) / size * n bytes.
// Wins on short messages over many ranks, of any number, and most where near
// ranks have faster links.

sched.algorithm @sparbit_allgather(%in, %out, %radix = 4) allgather
    requires(%radix >= 2) {
  step { store %in[0], %out[rank] }
  for %gap = 1 to size times %radix reversed {
    // A rank holds every %stride-th block, counting back from its own.
    %stride = let %gap * %radix
    step {
      for %k = %gap to min(%stride, size) by %gap {
        send %out[rank - %j for %j = 0 to size - %k by %stride] to (rank + %k)
        %got = recv from (rank - %k)
        store %got, %out[rank - %j for %j = %k to size by %stride]
      }
    }
  }
}
