// Dissemination that stops a round short unless size is a power of two.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @dissemination() barrier {
  for %round = 0 to log2(size) {
    // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 3 ranks, rank 0 can leave the barrier before rank 1 has entered it
    // CHECK: note: expected a chain of signals from every rank; found none from rank 1
    // CHECK-NEXT: note: rank 0 leaves after step 0
    step {
      signal to (rank + pow(2, %round))
      wait from (rank - pow(2, %round))
    }
  }
}
