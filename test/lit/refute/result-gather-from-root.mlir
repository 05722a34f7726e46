// Counts the blocks from the root, and not from rank 0.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @star(%in, %out) gather {
  step {
    if (rank == root) {
      // CHECK: error: with 2 ranks, root 1, rank 1's %out[0] is wrong
      // CHECK: note: expected in[0] of rank 0; found in[0] of rank 1
      store %in[0], %out[0]
      for %k = 1 to size {
        %got = recv from (rank + %k)
        store %got, %out[%k]
      }
    } else {
      send %in[0] to (root)
    }
  }
}
