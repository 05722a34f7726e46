// Ring allreduce. Each chunk goes round the ring once to collect its sum, and
// once more to deliver it.
//
// Cost: 2 * (size - 1) hops; each rank sends 2 * (size - 1) / size * n bytes.
// Wins on long messages over many ranks: it needs only two links a rank.

sched.algorithm @ring_allreduce(%in, %out) allreduce chunks(size)
    requires(size > 1) {
  step { send %in[rank - 1] to (rank + 1) }
  for %k = 2 to size {
    step {
      %got = recv from (rank - 1)
      %sum = reduce %got, %in[rank - %k]
      send %sum to (rank + 1)
    }
  }
  step {
    %got = recv from (rank - 1)
    %sum = reduce final %got, %in[rank]
    store %sum, %out[rank]
    send %sum to (rank + 1)
  }
  for %k = 1 to size {
    step {
      %got = recv from (rank - 1)
      store %got, %out[rank - %k]
      if (%k < size - 1) { send %got to (rank + 1) }
    }
  }
}
