// Chain reduce. The sum starts at the rank after the root and is passed on,
// tile by tile, until it reaches the root.
//
// Cost: size - 1 hops; each rank sends n bytes.
// Wins on long messages, where all hops work at once.

sched.algorithm @chain_reduce(%in, %out) reduce {
  step {
    %sum = reduce final where rank == root {
      if (rank ne (root + 1) mod size) {
        %got = recv from (rank - 1)
        take %got
      }
      take %in[0]
    }
    if (rank == root) { store %sum, %out[0] } else { send %sum to (rank + 1) }
  }
}
