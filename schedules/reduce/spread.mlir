// Spread reduce: an all-pairs reduce_scatter, then a linear gather. Each rank adds
// up one chunk, in rank order and rounding once, and sends the sum to the root. So
// the sums are reproducible.
//
// Cost: two hops; each rank sends up to n bytes, and the root receives
// 2 * (size - 1) / size * n.
// Wins on long messages whose sums must be reproducible.

sched.algorithm @spread_reduce(%in, %out) reduce chunks(size) {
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
    if (rank == root) { store %sum, %out[rank] } else { send %sum to (root) }
  }
  if (rank == root) {
    step {
      for %k = 1 to size {
        %got = recv from (rank + %k)
        store %got, %out[rank + %k]
      }
    }
  }
}
