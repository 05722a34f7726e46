// Two-shot all-pairs allreduce. Each rank collects and adds up one chunk, then
// hands the sum to every other. The sums are reproducible.
//
// Cost: two hops; each rank sends 2 * (size - 1) / size * n bytes.
// Wins on medium and long messages while the links, size - 1 a rank, are few.

sched.algorithm @two_shot_allreduce(%in, %out) allreduce chunks(size) {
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
    store %sum, %out[rank]
    for %k = 1 to size { send %sum to (rank + %k) }
  }
  step {
    for %k = 1 to size {
      %got = recv from (rank - %k)
      store %got, %out[rank - %k]
    }
  }
}
