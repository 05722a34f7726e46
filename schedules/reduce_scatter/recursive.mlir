// Recursive k-nomial reduce_scatter; with a radix of 2, recursive halving. In each
// round, the ranks that differ in one digit deal out the blocks that they share.
// Ranks past the core are guests, whose hosts work for them.
//
// Cost: log(size) hops, and two more with guests; each rank sends
// (size - 1) / size * n bytes, and a guest n.
// Wins on short messages over a power of %radix ranks, where an exchange with one
// peer is cheaper than sending to one and receiving from another.

sched.import "../digits.mlir"

sched.algorithm @recursive_reduce_scatter(%in, %out, %radix = 4) reduce_scatter
    requires(%radix >= 2) {
  %core = let @core_size(size, %radix)
  %guest = let rank + %core
  if (rank >= %core) {
    step { send %in[*] to (rank - %core) }
    step {
      %result = recv from (rank - %core)
      store %result, %out[0]
    }
  } else {
    %sums = scratch like %in[*]
    step {
      %sum = reduce final where size == 1 {
        take %in[*]
        if (%guest < size) {
          %got = recv from (%guest)
          take %got
        }
      }
      store %sum, %sums[*]
    }
    for %gap = 1 to %core times %radix {
      // A rank keeps the blocks that equal its own modulo %stride.
      %stride = let min(%gap * %radix, %core)
      %first = let @first_partner(rank, %gap, %radix)
      %kept = view %sums[rank mod %stride to size by %stride]
      step {
        %sum = reduce final where %stride == %core {
          take %kept[*]
          for %peer = %first to %first + %stride by %gap {
            if (%peer ne rank) {
              send %sums[%peer mod %stride to size by %stride] to (%peer)
              %got = recv from (%peer)
              take %got
            }
          }
        }
        store %sum, %kept[*]
      }
    }
    step {
      store %sums[rank], %out[0]
      if (%guest < size) { send %sums[%guest] to (%guest) }
    }
  }
}
