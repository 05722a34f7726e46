// Double binary tree reduce: the mirror image of the broadcast. Each half of the
// buffer climbs a tree of its own, and no rank but the root has children in both.
//
// Cost: log2(size) hops; each rank sends n bytes, and receives no more.
// Wins on medium and long messages over many nodes: a chain's bytes in a tree's
// hops.

sched.import "../double_tree.mlir"

sched.algorithm private @up_binary_tree(%in, %out, %shift = 0) reduce {
  %me = let @shifted((rank - root) mod size, 0 - %shift, size)
  step {
    %sum = reduce final where %me == 0 {
      take %in[0]
      for %side = -1 to 2 by 2 {
        %child = let %me + %side * @binary_drop(%me, %side, size)
        if (%child ne %me) {
          %got = recv from (root + @shifted(%child, %shift, size))
          take %got
        }
      }
    }
    if (%me == 0) {
      store %sum, %out[0]
    } else {
      send %sum to (root + @shifted(@binary_parent(%me, size), %shift, size))
    }
  }
}

sched.algorithm @double_tree_reduce(%in, %out) reduce chunks(2) {
  lane @first { call @up_binary_tree(%in[0], %out[0]) }
  lane @second { call @up_binary_tree(%in[1], %out[1], shift = 1) }
}
