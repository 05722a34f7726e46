// Messages on a link keep their order, so the send that could start the
// exchange is stuck behind the one that forwards.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "deadlock"'

sched.algorithm @ring(%in, %out) allgather requires(size == 3) {
  step {
    // CHECK: :[[@LINE+8]]:{{[0-9]+}}: error: with 3 ranks, rank 0 deadlocks in step 0
    // CHECK: note: expected every step to end; found a cycle of 6 waits
    // CHECK-NEXT: :[[@LINE+6]]:{{[0-9]+}}: note: rank 0 waits in step 0 to receive from rank 2
    // CHECK-NEXT: :[[@LINE+7]]:{{[0-9]+}}: note: rank 2 waits in step 0 for the transfer on line [[@LINE+5]], which must go first
    // CHECK-NEXT: :[[@LINE+4]]:{{[0-9]+}}: note: rank 2 waits in step 0 to receive from rank 1
    // CHECK-NEXT: :[[@LINE+5]]:{{[0-9]+}}: note: rank 1 waits in step 0 for the transfer on line [[@LINE+3]], which must go first
    // CHECK-NEXT: :[[@LINE+2]]:{{[0-9]+}}: note: rank 1 waits in step 0 to receive from rank 0
    // CHECK-NEXT: :[[@LINE+3]]:{{[0-9]+}}: note: rank 0 waits in step 0 for the transfer on line [[@LINE+1]], which must go first
    %near = recv from (rank - 1)
    store %near, %out[rank - 1]
    send %near to (rank + 1)
    send %in[0] to (rank + 1)
    store %in[0], %out[rank]
  }
  step {
    %far = recv from (rank - 1)
    store %far, %out[rank - 2]
  }
}
