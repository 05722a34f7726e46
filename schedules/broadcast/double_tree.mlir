// Double binary tree broadcast. Each half of the buffer goes down a tree of its
// own, and no rank but the root has children in both.
//
// Cost: log2(size) hops; a rank sends up to n bytes.
// Wins on medium and long messages over many nodes: a chain's bytes in a tree's
// hops.

sched.import "../double_tree.mlir"

sched.algorithm private @down_binary_tree(%in, %out, %shift = 0) broadcast {
  %me = let @shifted((rank - root) mod size, 0 - %shift, size)
  step {
    if (%me == 0) {
      %data = load %in[0]
      store %data, %out[0]
      %child = let @binary_drop(0, 1, size)
      if (size > 1) { send %data to (root + @shifted(%child, %shift, size)) }
    } else {
      %data = recv from (root + @shifted(@binary_parent(%me, size), %shift, size))
      store %data, %out[0]
      for %side = -1 to 2 by 2 {
        %child = let %me + %side * @binary_drop(%me, %side, size)
        if (%child ne %me) { send %data to (root + @shifted(%child, %shift, size)) }
      }
    }
  }
}

sched.algorithm @double_tree_broadcast(%in, %out) broadcast chunks(2) {
  lane @first { call @down_binary_tree(%in[0], %out[0]) }
  lane @second { call @down_binary_tree(%in[1], %out[1], shift = 1) }
}
