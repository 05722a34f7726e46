// All-pairs reduce_scatter. Every rank sends each block straight to its owner,
// which adds them up in rank order and rounds once. So the sums are reproducible.
//
// Cost: one hop; each rank sends (size - 1) / size * n bytes.
// Wins while the links, size - 1 a rank, are few.

sched.algorithm @all_pairs_reduce_scatter(%in, %out) reduce_scatter {
  step {
    for %k = 1 to size { send %in[rank + %k] to (rank + %k) }
  }
  step {
    %sum = reduce final {
      for %peer = 0 to size {
        if (%peer == rank(sorted)) {
          take %in[rank]
        } else {
          %got = recv from (%peer) on sorted
          take %got
        }
      }
    }
    store %sum, %out[0]
  }
}
