// Linear reduce. Every rank sends its input straight to the root, which adds them
// up in rank order and rounds once. So the sums are reproducible.
//
// Cost: one hop; the root receives (size - 1) * n bytes.
// Wins on short messages whose sums must be reproducible.

sched.algorithm @linear_reduce(%in, %out) reduce {
  step {
    if (rank == root) {
      %sum = reduce final {
        for %peer = 0 to size {
          if (%peer == rank(sorted)) {
            take %in[0]
          } else {
            %got = recv from (%peer) on sorted
            take %got
          }
        }
      }
      store %sum, %out[0]
    } else {
      send %in[0] to (root)
    }
  }
}
