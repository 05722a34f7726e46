// Chain reduce. The sum starts at the rank after the root and is passed on,
// tile by tile, until it reaches the root.
//
// Cost: size - 1 hops; each rank sends n bytes.
// Wins on long messages, where all hops work at once.

sched.algorithm @chain_reduce(%in, %out) reduce requires(size > 1) {
  step {
    if (rank == (root + 1) mod size) {
      send %in[0] to (rank + 1)
    } else if (rank ne root) {
      %got = recv from (rank - 1)
      %sum = reduce %got, %in[0]
      send %sum to (rank + 1)
    } else {
      %got = recv from (rank - 1)
      %sum = reduce final %got, %in[0]
      store %sum, %out[0]
    }
  }
}
