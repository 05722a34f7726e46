// Gives every rank the root's own block.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @star(%in, %out) scatter {
  step {
    if (rank == root) {
      store %in[rank], %out[0]
      for %k = 1 to size { send %in[rank] to (rank + %k) }
    } else {
      %got = recv from (root)
      // CHECK: error: with 2 ranks, root 0, rank 1's %out[0] is wrong
      // CHECK: note: expected in[1] of rank 0; found in[0] of rank 0
      store %got, %out[0]
    }
  }
}
