// Neighbour exchange allgather, for an even number of ranks. Ranks pair up and
// swap their blocks. Then each turns to its two neighbours in turn, and swaps the
// pair of blocks that it got last.
//
// Cost: size / 2 hops; each rank sends (size - 1) / size * n bytes.
// Wins on medium messages where only neighbours are close: half a ring's hops.

sched.algorithm @neighbour_allgather(%in, %out) allgather
    requires(size mod 2 == 0) {
  step {
    %mine = load %in[0]
    store %mine, %out[rank]
    send %mine to (rank xor 1)
    %got = recv from (rank xor 1)
    store %got, %out[rank xor 1]
  }
  %pairs = split %out into (size / 2)
  for %k = 1 to size / 2 {
    %side = let if (rank + %k) mod 2 == 0 then 1 else -1
    step {
      send %pairs[rank / 2 - %side * (%k / 2)] to (rank + %side)
      %got = recv from (rank + %side)
      store %got, %pairs[rank / 2 + %side * ceil_div(%k, 2)]
    }
  }
}
