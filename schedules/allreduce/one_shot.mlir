// One-shot all-pairs allreduce. Every rank sends its whole input to every other
// and adds up all the inputs itself, in rank order and rounding once, so all get
// the same bits and the sums are reproducible.
//
// Cost: one hop; each rank sends (size - 1) * n bytes.
// Wins on short messages.

sched.algorithm @one_shot_allreduce(%in, %out) allreduce {
  step {
    %mine = load %in[0]
    for %k = 1 to size { send %mine to (rank + %k) }
  }
  step {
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
  }
}
