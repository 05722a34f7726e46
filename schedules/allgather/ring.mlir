// Ring allgather. Each block is passed round the ring.
//
// Cost: size - 1 hops; each rank sends (size - 1) / size * n bytes.
// Wins over many ranks: it needs only two links a rank.

sched.algorithm @ring_allgather(%in, %out) allgather {
  step {
    %mine = load %in[0]
    store %mine, %out[rank]
    if (size > 1) { send %mine to (rank + 1) }
  }
  for %k = 1 to size {
    step {
      %got = recv from (rank - 1)
      store %got, %out[rank - %k]
      if (%k < size - 1) { send %got to (rank + 1) }
    }
  }
}
