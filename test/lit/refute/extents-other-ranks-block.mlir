// Right as an allgather, but in an allgatherv the scratch is as long as this
// rank's block, and not as its peer's.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "unequal-extents"'

sched.algorithm @staged(%in, %out) allgatherv requires(size == 2) {
  %stage = scratch like %in[0]
  step {
    store %in[0], %out[rank]
    send %in[0] to (rank + 1)
    // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: with 2 ranks, rank {{.}} receives a message of the wrong length in step 0
    // CHECK: note: expected the length of rank {{.}}'s block; found that of rank {{.}}'s block
    %got = recv from (rank + 1)
    store %got, %stage[0]
  }
  step { store %stage[0], %out[rank + 1] }
}
