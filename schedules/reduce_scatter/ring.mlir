// Ring reduce_scatter. Each block starts after its owner and goes round the
// ring, collecting its sum.
//
// Cost: size - 1 hops; each rank sends (size - 1) / size * n bytes.
// Wins over many ranks: it needs only two links a rank.

sched.algorithm @ring_reduce_scatter(%in, %out) reduce_scatter {
  if (size > 1) {
    step { send %in[rank - 1] to (rank + 1) }
  }
  for %k = 2 to size {
    step {
      %got = recv from (rank - 1)
      %sum = reduce %got, %in[rank - %k]
      send %sum to (rank + 1)
    }
  }
  step {
    %sum = reduce final {
      if (size > 1) {
        %got = recv from (rank - 1)
        take %got
      }
      take %in[rank]
    }
    store %sum, %out[0]
  }
}
