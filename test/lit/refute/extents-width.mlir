// Sends both chunks in one message, but expects one.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "unequal-extents"'

sched.algorithm @swap(%in, %out) allgather chunks(2) requires(size == 2) {
  step {
    send %in[*] to (rank + 1)
    // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 2 ranks, rank 0 receives a message of the wrong length in step 0
    // CHECK: note: expected 1 chunk; found 2 chunks
    // CHECK-NEXT: :[[@LINE-3]]:{{[0-9]+}}: note: rank 1 sent it here, in step 0
    %got = recv from (rank + 1)
    store %got, %out[2 * rank + 2]
  }
}
