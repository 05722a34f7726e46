// Every rank receives before it sends.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "deadlock"'

sched.algorithm @shift(%in, %out) alltoall out_of_place requires(size > 2) {
  step { store %in[rank], %out[rank] }
  for %k = 1 to size {
    step {
      // CHECK: :[[@LINE+5]]:{{[0-9]+}}: error: with 3 ranks, rank 0 deadlocks in step 1
      // CHECK: note: expected every step to end; found a cycle of 3 waits
      // CHECK-NEXT: :[[@LINE+3]]:{{[0-9]+}}: note: rank 0 waits in step 1 (%k = 1) to receive from rank 2
      // CHECK-NEXT: :[[@LINE+2]]:{{[0-9]+}}: note: rank 2 waits in step 1 (%k = 1) to receive from rank 1
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 1 waits in step 1 (%k = 1) to receive from rank 0
      %got = recv from (rank - %k)
      store %got, %out[rank - %k]
    }
    step { send %in[rank + %k] to (rank + %k) }
  }
}
