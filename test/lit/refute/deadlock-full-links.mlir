// Both ranks send more than a link can ever hold before they receive.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "deadlock"'

sched.algorithm @flood(%in, %out) allgather chunks(300) requires(size == 2) {
  for %k = 0 to 300 {
    step {
      // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 2 ranks, rank 0 deadlocks in step 256
      // CHECK: note: expected every step to end; found a cycle of 2 waits
      // CHECK-NEXT: :[[@LINE+2]]:{{[0-9]+}}: note: rank 0 waits in step 256 (%k = 256) to send to rank 1, but all 256 slots that a link may have are full
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 1 waits in step 256 (%k = 256) to send to rank 0, but all 256 slots that a link may have are full
      send %in[%k] to (rank + 1)
      store %in[%k], %out[rank * 300 + %k]
    }
  }
  for %k = 0 to 300 {
    step {
      %got = recv from (rank + 1)
      store %got, %out[(rank + 1) * 300 + %k]
    }
  }
}
