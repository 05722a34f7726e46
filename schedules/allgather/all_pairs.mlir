// All-pairs allgather. Every rank sends its block straight to every other.
//
// Cost: one hop; each rank sends (size - 1) / size * n bytes.
// Wins while the links, size - 1 a rank, are few.

sched.algorithm @all_pairs_allgather(%in, %out) allgather {
  step {
    %mine = load %in[0]
    store %mine, %out[rank]
    for %k = 1 to size { send %mine to (rank + %k) }
  }
  step {
    for %k = 1 to size {
      %got = recv from (rank - %k)
      store %got, %out[rank - %k]
    }
  }
}
