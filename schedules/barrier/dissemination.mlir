// Dissemination barrier. After each round, a rank has heard, directly or not,
// from %radix times as many of the ranks before it.
//
// Cost: log(size) hops; each rank sends %radix - 1 signals a round.
// Wins unless signals are dear: it has half the hops of a tree.

sched.algorithm @dissemination_barrier(%radix = 8) barrier
    requires(%radix >= 2) {
  for %gap = 1 to size times %radix {
    step {
      for %k = %gap to min(%gap * %radix, size) by %gap {
        signal to (rank + %k)
        wait from (rank - %k)
      }
    }
  }
}
