// Nobody starts the token. A long cycle is shown by its ends.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "deadlock"'

sched.algorithm @token() barrier requires(size >= 20) {
  // CHECK: :[[@LINE+10]]:{{[0-9]+}}: error: with 20 ranks, rank 0 deadlocks in step 0
  // CHECK: note: expected every step to end; found a cycle of 20 waits
  // CHECK-NEXT: :[[@LINE+8]]:{{[0-9]+}}: note: rank 0 waits in step 0 to receive from rank 19
  // CHECK-NEXT: :[[@LINE+7]]:{{[0-9]+}}: note: rank 19 waits in step 0 to receive from rank 18
  // CHECK-NEXT: :[[@LINE+6]]:{{[0-9]+}}: note: rank 18 waits in step 0 to receive from rank 17
  // CHECK-NEXT: :[[@LINE+5]]:{{[0-9]+}}: note: rank 17 waits in step 0 to receive from rank 16
  // CHECK-NEXT: :[[@LINE+4]]:{{[0-9]+}}: note: rank 16 waits in step 0 to receive from rank 15
  // CHECK-NEXT: :[[@LINE+3]]:{{[0-9]+}}: note: rank 15 waits in step 0 to receive from rank 14
  // CHECK-NEXT: note: ... 13 more waits ...
  // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 1 waits in step 0 to receive from rank 0
  step { wait from (rank - 1) }
  step { signal to (rank + 1) }
}
