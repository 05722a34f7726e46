// A sum would be right, but an average would never be divided.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @swap(%in, %out) allreduce requires(size == 2) {
  step { send %in[0] to (rank + 1) }
  step {
    %got = recv from (rank + 1)
    // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 2 ranks, rank 0's %out[0] is wrong
    // CHECK: note: expected one 'reduce final', of in[0] of ranks 0, 1, to divide an average; found none
    // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 ended the sum without 'final' here, in step 1
    %sum = reduce %got, %in[0]
    store %sum, %out[0]
  }
}
