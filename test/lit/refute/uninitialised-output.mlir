// Right only in place, where the output starts as the input.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "uninitialised-read"'

sched.algorithm @swap(%in, %out) allgather requires(size == 2) {
  step {
    // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 2 ranks, rank 0 reads %out[0] in step 0 before it is written
    // CHECK: note: expected an earlier step to store to it
    // CHECK-NEXT: :[[@LINE+5]]:{{[0-9]+}}: note: rank 0 first writes it here, in step 1
    send %out[rank] to (rank + 1)
    %got = recv from (rank + 1)
    store %got, %out[rank + 1]
  }
  step { store %in[0], %out[rank] }
}
