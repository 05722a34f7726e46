// All ranks add in the same order, but rank 2 rounds half-way.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "equal-bits"'

sched.algorithm @one_shot(%in, %out) allreduce requires(size == 3) {
  %all = scratch like %in[0 for %k = 0 to size]
  step {
    store %in[0], %all[rank]
    for %k = 1 to size {
      send %in[0] to (rank + %k)
      %got = recv from (rank - %k)
      store %got, %all[rank - %k]
    }
  }
  step {
    if (rank < 2) {
      %sum = reduce final %all[0], %all[1], %all[2]
      store %sum, %out[0]
    } else {
      %pair = reduce %all[0], %all[1]
      // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 3 ranks, rank 2's %out[0] can differ from rank 0's in its last bits
      // CHECK: note: expected the same order of reduction on every rank, since floating-point results depend on it
      // CHECK-NEXT: :[[@LINE-6]]:{{[0-9]+}}: note: rank 0 holds final(r0 + r1 + r2), finished here, in step 1
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 2 holds final((r0 + r1) + r2), finished here, in step 1
      %sum = reduce final %pair, %all[2]
      store %sum, %out[0]
    }
  }
}
