// Pairwise alltoall. In round %k, the two ranks that add up to %k swap blocks,
// and %window rounds run at once. A block is sent before its partner's replaces
// it, so this works in place.
//
// Cost: size / %window hops; each rank sends (size - 1) / size * n bytes.
// Wins over a network: the buffers in flight do not grow with the ranks.

sched.algorithm @pairwise_alltoall(%in, %out, %window = 4) alltoall
    requires(%window >= 1) {
  for %first = 0 to size by %window {
    %end = let min(%first + %window, size)
    step {
      for %k = %first to %end {
        %peer = let (%k - rank) mod size
        if (%peer == rank) {
          store %in[rank], %out[rank]
        } else {
          send %in[%peer] to (%peer)
        }
      }
    }
    step {
      for %k = %first to %end {
        %peer = let (%k - rank) mod size
        if (%peer ne rank) {
          %got = recv from (%peer)
          store %got, %out[%peer]
        }
      }
    }
  }
}
