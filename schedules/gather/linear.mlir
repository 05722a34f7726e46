// Linear gather. Every rank sends its block straight to the root.
//
// Cost: one hop; the root receives (size - 1) / size * n bytes.
// Wins on long messages: no byte travels twice.

sched.algorithm @linear_gather(%in, %out) gather {
  step {
    if (rank == root) {
      store %in[0], %out[rank]
      for %k = 1 to size {
        %got = recv from (rank + %k)
        store %got, %out[rank + %k]
      }
    } else {
      send %in[0] to (root)
    }
  }
}
