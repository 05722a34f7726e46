// K-nomial tree gather. Each rank collects the blocks of its subtree, and sends
// them to its parent as one message.
//
// Cost: log(size) hops; the root receives (size - 1) / size * n bytes, in
// (%radix - 1) * log(size) messages.
// Wins on short blocks over many ranks.

sched.import "../trees.mlir"

sched.algorithm @knomial_gather(%in, %out, %radix = 4) gather
    requires(%radix >= 2) {
  %me = let (rank - root) mod size
  %subtree = let @knomial_subtree(%me, %radix, size)
  %held = scratch like %out[rank to rank + %subtree]
  step {
    store %in[0], %held[0]
    for %gap = 1 to %subtree times %radix {
      for %k = %gap to min(%gap * %radix, %subtree) by %gap {
        %got = recv from (rank + %k)
        store %got, %held[%k to min(%k + %gap, %subtree)]
      }
    }
  }
  step {
    if (%me == 0) {
      store %held[*], %out[rank to rank + size]
    } else {
      send %held[*] to (root + @knomial_parent(%me, %radix))
    }
  }
}
