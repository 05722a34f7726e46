// K-nomial tree broadcast. The ranks that hold the data grow by a factor of
// %radix at each level. Up to %radix ranks, the root sends to all directly.
//
// Cost: log(size) hops; the root sends (%radix - 1) * log(size) * n bytes.
// Wins on short messages.

sched.import "../trees.mlir"

sched.algorithm @knomial_broadcast(%in, %out, %radix = 4) broadcast
    requires(%radix >= 2) {
  %me = let (rank - root) mod size
  %reach = let @knomial_reach(%me, %radix, size)
  step {
    if (%me == 0) {
      %data = load %in[0]
      store %data, %out[0]
      for %gap = 1 to %reach times %radix reversed {
        for %child = %gap to min(%gap * %radix, size) by %gap {
          send %data to (root + %child)
        }
      }
    } else {
      %data = recv from (root + @knomial_parent(%me, %radix))
      store %data, %out[0]
      for %gap = 1 to %reach times %radix reversed {
        for %child = %me + %gap to min(%me + %gap * %radix, size) by %gap {
          send %data to (root + %child)
        }
      }
    }
  }
}
