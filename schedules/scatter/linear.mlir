// Linear scatter. The root sends each block straight to its owner.
//
// Cost: one hop; the root sends (size - 1) / size * n bytes.
// Wins on long messages: no byte travels twice.

sched.algorithm @linear_scatter(%in, %out) scatter {
  step {
    if (rank == root) {
      for %k = 1 to size { send %in[rank + %k] to (rank + %k) }
      store %in[rank], %out[0]
    } else {
      %got = recv from (root)
      store %got, %out[0]
    }
  }
}
