// The value has 2^200 leaves, and must be explained without visiting them.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @doubled(%in, %out) allreduce {
  step { store %in[0], %out[0] }
  for %k = 0 to 200 {
    step {
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 1 rank, rank 0's %out[0] is wrong
      // CHECK: note: expected in[0] of rank 0; found in[0] of rank 0 at least 100 times
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 added the input of rank 0 again here, in step 1 (%k = 0)
      %twice = reduce %out[0], %out[0]
      store %twice, %out[0]
    }
  }
}
