// All-pairs alltoall. Every block goes straight to its owner. A tile is sent
// before it is overwritten, so this works in place.
//
// Cost: one hop; each rank sends (size - 1) / size * n bytes.
// Wins within a node, and while the links, size - 1 a rank, are few.

sched.algorithm @all_pairs_alltoall(%in, %out) alltoall {
  step {
    for %k = 1 to size { send %in[rank + %k] to (rank + %k) }
    store %in[rank], %out[rank]
  }
  step {
    for %k = 1 to size {
      %got = recv from (rank - %k)
      store %got, %out[rank - %k]
    }
  }
}
