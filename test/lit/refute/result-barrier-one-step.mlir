// In one step, rank 0 may release the others before it has heard from them.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @central() barrier {
  // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 3 ranks, rank 1 can leave the barrier before rank 2 has entered it
  // CHECK: note: expected a chain of signals from every rank; found none from rank 2
  // CHECK-NEXT: note: rank 1 leaves after step 0
  step {
    if (rank == 0) {
      for %peer = 1 to size {
        wait from (%peer)
        signal to (%peer)
      }
    } else {
      signal to (0)
      wait from (0)
    }
  }
}
