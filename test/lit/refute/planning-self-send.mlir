// With one rank, the next rank is this one.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "planning"'

sched.algorithm @token() barrier {
  step {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: with 1 rank, rank 0 sends to itself
    signal to (rank + 1)
    wait from (rank - 1)
  }
}
