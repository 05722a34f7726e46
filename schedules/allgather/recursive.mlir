// Recursive k-nomial allgather; with a radix of 2, recursive doubling. In each
// round, the ranks that differ in one digit swap all that they hold. Ranks past
// the core are guests, whose hosts work for them.
//
// Cost: log(size) hops, and two more with guests; each rank sends
// (size - 1) / size * n bytes, and a host up to 2 * n more.
// Wins on short messages over a power of %radix ranks, where an exchange with one
// peer is cheaper than sending to one and receiving from another.

sched.import "../digits.mlir"

sched.algorithm @recursive_allgather(%in, %out, %radix = 4) allgather
    requires(%radix >= 2) {
  %core = let @core_size(size, %radix)
  %guest = let rank + %core
  step { store %in[0], %out[rank] }
  if (rank >= %core) {
    step { send %in[0] to (rank - %core) }
    step {
      %others = recv from (rank - %core)
      store %others, %out[rank + 1 to rank + size]
    }
  } else {
    if (%guest < size) {
      step {
        %got = recv from (%guest)
        store %got, %out[%guest]
      }
    }
    for %gap = 1 to %core times %radix reversed {
      // A rank holds the blocks that equal its own modulo %stride.
      %stride = let min(%gap * %radix, %core)
      %first = let @first_partner(rank, %gap, %radix)
      step {
        for %peer = %first to %first + %stride by %gap {
          if (%peer ne rank) {
            send %out[rank mod %stride to size by %stride] to (%peer)
            %got = recv from (%peer)
            store %got, %out[%peer mod %stride to size by %stride]
          }
        }
      }
    }
    if (%guest < size) {
      step { send %out[%guest + 1 to %guest + size] to (%guest) }
    }
  }
}
