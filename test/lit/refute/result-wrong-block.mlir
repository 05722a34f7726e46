// Blocks travel up the ring but are stored as if they went down. Two ranks
// cannot tell the difference.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @ring(%in, %out) allgather requires(size > 1) {
  step { store %in[0], %out[rank] }
  for %k = 1 to size {
    step {
      send %out[rank + %k - 1] to (rank + 1)
      %got = recv from (rank - 1)
      // CHECK: :[[@LINE+5]]:{{[0-9]+}}: error: with 3 ranks, rank 0's %out[1] is wrong
      // CHECK: note: expected in[0] of rank 1; found in[0] of rank 2
      // CHECK-NEXT: :[[@LINE-7]]:{{[0-9]+}}: note: rank 2 read %in[0] here, in step 0
      // CHECK-NEXT: :[[@LINE-5]]:{{[0-9]+}}: note: rank 2 read it back here, in step 1 (%k = 1)
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 stored it here, in step 1 (%k = 1)
      store %got, %out[rank + %k]
    }
  }
}
