// K-nomial tree scatter: the mirror image of the gather. Each rank receives the
// blocks of its subtree as one message, and deals them out to its children.
//
// Cost: log(size) hops; the root sends (size - 1) / size * n bytes, in
// (%radix - 1) * log(size) messages.
// Wins on short blocks over many ranks.

sched.import "../trees.mlir"

sched.algorithm @knomial_scatter(%in, %out, %radix = 4) scatter
    requires(%radix >= 2) {
  %me = let (rank - root) mod size
  %subtree = let @knomial_subtree(%me, %radix, size)
  %held = scratch like %in[rank to rank + %subtree]
  step {
    if (%me == 0) {
      store %in[rank to rank + size], %held[*]
    } else {
      %got = recv from (root + @knomial_parent(%me, %radix))
      store %got, %held[*]
    }
  }
  step {
    for %gap = 1 to %subtree times %radix reversed {
      for %k = %gap to min(%gap * %radix, %subtree) by %gap {
        send %held[%k to min(%k + %gap, %subtree)] to (rank + %k)
      }
    }
    store %held[0], %out[0]
  }
}
