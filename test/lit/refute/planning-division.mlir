// The last trip divides by zero.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "planning"'

sched.algorithm @shrinking(%in, %out) allgather {
  for %k = 0 to 3 {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: with 1 rank, rank 0 (%k = 2) divides by zero
    step { store %in[0], %out[size / (2 - %k)] }
  }
}
