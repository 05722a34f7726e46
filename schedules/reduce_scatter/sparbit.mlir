// Sparbit reduce_scatter: the mirror image of the allgather. Every block climbs a
// k-nomial tree to its owner, and the trees' messages between two ranks travel as
// one. It does the job of NCCL's PAT: the longest messages go to the nearest
// ranks, and the scratch is bounded. Whatever the count, a slice needs one slot's
// worth for each 128 ranks.
//
// Cost: log(size) hops; each rank sends (size - 1) / size * n bytes.
// Wins on short messages over many ranks, of any number.

sched.algorithm @sparbit_reduce_scatter(%in, %out, %radix = 4) reduce_scatter
    requires(%radix >= 2) {
  // Numbered by how far ahead the owner is.
  %sums = scratch like %in[rank to rank + size]
  step { store %in[rank to rank + size], %sums[*] }
  for %gap = 1 to size times %radix {
    %stride = let %gap * %radix
    step {
      for %k = %gap to min(%stride, size) by %gap {
        send %sums[%k to size by %stride] to (rank + %k)
      }
    }
    for %k = %gap to min(%stride, size) by %gap {
      %kept = view %sums[0 to size - %k by %stride]
      %last = let %k + %gap >= size
      step {
        %got = recv from (rank - %k)
        %sum = reduce final where %last %kept[*], %got
        if (%last) { store %sum, %out[0] } else { store %sum, %kept[*] }
      }
    }
  }
  if (size == 1) {
    step {
      %sum = reduce final %in[0]
      store %sum, %out[0]
    }
  }
}
