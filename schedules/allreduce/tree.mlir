// Tree allreduce. Sums climb to rank 0 and the result comes back down. Each way
// has a lane, so one tile climbs while the tile before it descends.
//
// Cost: 2 * log(size) hops; a rank sends up to (%radix + 1) * n bytes.
// Wins on short and medium messages over many ranks.

sched.algorithm @tree_allreduce(%in, %out, %radix = 2) allreduce
    requires(%radix >= 1) {
  %parent = let (rank - 1) / %radix
  %first = let rank * %radix + 1
  %end = let min(%first + %radix, size)

  lane @up {
    step {
      %sum = reduce final where rank == 0 {
        take %in[0]
        for %child = %first to %end {
          %got = recv from (%child)
          take %got
        }
      }
      if (rank > 0) {
        send %sum to (%parent)
      } else {
        store %sum, %out[0]
        for %child = %first to %end { send %sum to (%child) port @down }
      }
    }
  }
  lane @down {
    if (rank > 0) {
      step {
        %sum = recv from (%parent)
        store %sum, %out[0]
        for %child = %first to %end { send %sum to (%child) }
      }
    }
  }
}
