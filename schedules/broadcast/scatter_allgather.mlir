// Scatter-allgather broadcast (van de Geijn's). A k-nomial tree deals out a chunk
// to each rank, and Bruck's allgather completes them all. It leaves out the
// chunks that a rank saw in the tree, so the root receives nothing.
//
// Cost: 2 * log(size) hops; the root sends 2 * (size - 1) / size * n bytes.
// Wins on medium messages over many ranks, too short to fill a pipeline.

sched.import "../trees.mlir"

sched.algorithm @scatter_allgather_broadcast(%in, %out, %radix = 4) broadcast
    chunks(size) requires(%radix >= 2) {
  %me = let (rank - root) mod size
  %seen = let @knomial_subtree(%me, %radix, size)
  step {
    if (%me == 0) {
      store %in[*], %out[*]
    } else {
      %got = recv from (root + @knomial_parent(%me, %radix))
      store %got, %out[%me to %me + %seen]
    }
  }
  step {
    for %gap = 1 to %seen times %radix reversed {
      for %k = %gap to min(%gap * %radix, %seen) by %gap {
        send %out[%me + %k to %me + min(%k + %gap, %seen)] to (rank + %k)
      }
    }
  }
  for %gap = 1 to size times %radix {
    step {
      for %k = %gap to min(%gap * %radix, size) by %gap {
        // The receiver's chunks from %k to %end, counting from its own.
        %end = let min(%k + %gap, size)
        %to = let (%me - %k) mod size
        %its = let @knomial_subtree(%to, %radix, size)
        if (%its < %end) { send %out[%to + max(%k, %its) to %to + %end] to (rank - %k) }
        if (%seen < %end) {
          %got = recv from (rank + %k)
          store %got, %out[%me + max(%k, %seen) to %me + %end]
        }
      }
    }
  }
}
