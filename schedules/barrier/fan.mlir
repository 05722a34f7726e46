// Fan-in, fan-out barrier. Arrivals climb a k-nomial tree to rank 0, and the
// release comes back down.
//
// Cost: 2 * log(size) hops; 2 * (size - 1) signals in all.
// Wins where signals are dear: no barrier sends fewer.

sched.import "../trees.mlir"

sched.algorithm private @fan_in(%radix = 8) barrier {
  %subtree = let @knomial_subtree(rank, %radix, size)
  step {
    for %gap = 1 to %subtree times %radix {
      for %k = %gap to min(%gap * %radix, %subtree) by %gap { wait from (rank + %k) }
    }
  }
  if (rank > 0) { step { signal to (@knomial_parent(rank, %radix)) } }
}

sched.algorithm private @fan_out(%radix = 8) barrier {
  %subtree = let @knomial_subtree(rank, %radix, size)
  if (rank > 0) { step { wait from (@knomial_parent(rank, %radix)) } }
  step {
    for %gap = 1 to %subtree times %radix reversed {
      for %k = %gap to min(%gap * %radix, %subtree) by %gap { signal to (rank + %k) }
    }
  }
}

sched.algorithm @fan_barrier(%radix = 8) barrier requires(%radix >= 2) {
  call @fan_in(radix = %radix)
  call @fan_out(radix = %radix)
}
