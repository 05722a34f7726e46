// Recursive k-nomial allreduce; with a radix of 2, recursive doubling. In each
// round, the ranks that differ in one digit swap their sums and add them up.
// Ranks past the core are guests, whose hosts work for them.
//
// Cost: log(size) hops, and two more with guests; each rank sends
// (%radix - 1) * log(size) * n bytes, and a host n more.
// Wins on short messages over many ranks, with half the hops of a tree.

sched.import "../digits.mlir"

sched.algorithm @recursive_allreduce(%in, %out, %radix = 4) allreduce
    requires(%radix >= 2) {
  %core = let @core_size(size, %radix)
  %has_guest = let rank + %core < size
  if (rank >= %core) {
    step { send %in[0] to (rank - %core) }
    step {
      %result = recv from (rank - %core)
      store %result, %out[0]
    }
  } else {
    step {
      %sum = reduce final where size == 1 {
        take %in[0]
        if (%has_guest) {
          %got = recv from (rank + %core)
          take %got
        }
      }
      store %sum, %out[0]
    }
    for %gap = 1 to %core times %radix {
      %first = let @first_partner(rank, %gap, %radix)
      %end = let min(%first + %gap * %radix, %core)
      step {
        for %peer = %first to %end by %gap {
          if (%peer ne rank) { send %out[0] to (%peer) }
        }
      }
      step {
        %sum = reduce final where %gap * %radix >= %core {
          for %peer = %first to %end by %gap {
            if (%peer == rank) {
              take %out[0]
            } else {
              %got = recv from (%peer)
              take %got
            }
          }
        }
        store %sum, %out[0]
      }
    }
    if (%has_guest) { step { send %out[0] to (rank + %core) } }
  }
}
