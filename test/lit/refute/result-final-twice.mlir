// The callee has already divided an average.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.import "allreduce/ring.mlir"

sched.algorithm @again(%in, %out) allreduce requires(size > 1) {
  %sum = scratch like %out[*]
  call @ring_allreduce(%in, %sum)
  step {
    // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 2 ranks, rank 0's %out[0] is wrong
    // CHECK: note: expected one 'reduce final', of in[0] of ranks 0, 1, to divide an average; found a second
    // CHECK-NEXT: allreduce/ring.mlir:{{[0-9:]+}} note: rank 0 applied it here, in step 1
    // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 applied it again here, in step 3
    %all = reduce final { take %sum[*] }
    store %all, %out[*]
  }
}
