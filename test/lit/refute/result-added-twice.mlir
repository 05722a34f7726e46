// The root adds its own input once for each peer.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @star(%in, %out) reduce requires(size > 1) {
  step {
    if (rank == root) {
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 3 ranks, root 0, rank 0's %out[0] is wrong
      // CHECK: note: expected in[0] of ranks 0, 1, 2; found in[0] of ranks 1, 2 and in[0] of rank 0 twice
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 added the input of rank 0 again here, in step 0
      %sum = reduce final {
        for %k = 1 to size {
          %got = recv from (root + %k)
          take %got
          take %in[0]
        }
      }
      store %sum, %out[0]
    } else {
      send %in[0] to (root)
    }
  }
}
