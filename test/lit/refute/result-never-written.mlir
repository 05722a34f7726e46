// The root forgets that it has an output too.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

// CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 2 ranks, root 0, rank 0's %out[0] is never written
// CHECK: note: expected in[0] of rank 0
// CHECK-NEXT: note: rank 0 ends after step 0
sched.algorithm @star(%in, %out) broadcast requires(size > 1) {
  step {
    if (rank == root) {
      for %k = 1 to size { send %in[0] to (root + %k) }
    } else {
      %got = recv from (root)
      store %got, %out[0]
    }
  }
}
