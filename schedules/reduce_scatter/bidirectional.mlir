// Bidirectional ring reduce_scatter. Each block starts twice, opposite its owner,
// and its two sums come round the ring from both sides.
//
// Cost: size / 2 hops; each rank sends (size - 1) / size * n bytes, half each way.
// Wins on long messages over links that carry both directions at once.

sched.algorithm @bidirectional_reduce_scatter(%in, %out) reduce_scatter {
  for %distance = 1 to size / 2 + 1 reversed {
    step {
      for %way = -1 to 2 by 2 {
        %farthest = let if %way == 1 then size / 2 else (size - 1) / 2
        if (%distance <= %farthest) {
          %sum = reduce {
            if (%distance < %farthest) {
              %got = recv from (rank - %way)
              take %got
            }
            take %in[rank + %way * %distance]
          }
          send %sum to (rank + %way)
        }
      }
    }
  }
  step {
    %sum = reduce final {
      take %in[rank]
      for %k = 0 to min(size - 1, 2) {
        %got = recv from (rank - 1 + 2 * %k)
        take %got
      }
    }
    store %sum, %out[0]
  }
}
