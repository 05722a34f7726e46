// Wrong only from 64 ranks, which the default sweep reaches.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @chain(%in, %out) reduce requires(size > 1) {
  %me = let (rank - root) mod size
  step {
    if (%me == size - 1) {
      send %in[0] to (rank - 1)
    } else if (%me > 0) {
      %got = recv from (rank + 1) like %in[0]
      %sum = reduce {
        take %got
        if (%me ne 62) { take %in[0] }
      }
      send %sum to (rank - 1)
    } else {
      %got = recv from (rank + 1)
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 64 ranks, root 0, rank 0's %out[0] is wrong
      // CHECK: note: expected in[0] of ranks 0-63; found in[0] of ranks 0-61, 63
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 ended the sum without rank 62 here, in step 0
      %sum = reduce final %got, %in[0]
      store %sum, %out[0]
    }
  }
}
