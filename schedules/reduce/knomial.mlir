// K-nomial tree reduce: the mirror image of the broadcast. Each rank adds up its
// subtree, in order of distance from the root, and sends the sum to its parent.
//
// Cost: log(size) hops; the root receives (%radix - 1) * log(size) * n bytes.
// Wins on short messages.

sched.import "../trees.mlir"

sched.algorithm @knomial_reduce(%in, %out, %radix = 4) reduce
    requires(%radix >= 2) {
  %me = let (rank - root) mod size
  step {
    %sum = reduce final where %me == 0 {
      take %in[0]
      for %gap = 1 to @knomial_reach(%me, %radix, size) times %radix {
        for %child = %me + %gap to min(%me + %gap * %radix, size) by %gap {
          %got = recv from (root + %child)
          take %got
        }
      }
    }
    if (%me == 0) {
      store %sum, %out[0]
    } else {
      send %sum to (root + @knomial_parent(%me, %radix))
    }
  }
}
