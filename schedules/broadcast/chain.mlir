// Chain broadcast. Each rank passes the data to the next, tile by tile.
//
// Cost: size - 1 hops; each rank sends n bytes.
// Wins on long messages, where all hops work at once.

sched.algorithm @chain_broadcast(%in, %out) broadcast {
  %last = let (rank + 1) mod size == root
  step {
    if (rank == root) {
      %data = load %in[0]
      store %data, %out[0]
      if (not %last) { send %data to (rank + 1) }
    } else {
      %data = recv from (rank - 1)
      store %data, %out[0]
      if (not %last) { send %data to (rank + 1) }
    }
  }
}
