// Bruck's alltoall. A block covers the distance to its owner one digit at a time,
// and all blocks that make the same move travel as one.
//
// Cost: log(size) hops; each rank sends about
// (%radix - 1) / %radix * log(size) * n bytes, in (%radix - 1) * log(size) messages.
// Wins on short blocks over many ranks, where messages cost more than bytes.

sched.import "../digits.mlir"

sched.algorithm @bruck_alltoall(%in, %out, %radix = 4) alltoall
    requires(%radix >= 2) {
  // Numbered by the whole distance that the block has to cover.
  %held = scratch like %in[*]
  step { store %in[rank to rank + size], %held[*] }
  for %gap = 1 to size times %radix {
    %digits = let min(%radix, ceil_div(size, %gap))
    step {
      for %d = 1 to %digits {
        %moving = view %held[%j for %j = 0 to size if @digit(%j, %gap, %radix) == %d]
        send %moving[*] to (rank + %d * %gap)
      }
    }
    step {
      for %d = 1 to %digits {
        %moving = view %held[%j for %j = 0 to size if @digit(%j, %gap, %radix) == %d]
        %got = recv from (rank - %d * %gap)
        store %got, %moving[*]
      }
    }
  }
  step { store %held[*], %out[rank - %j for %j = 0 to size] }
}
