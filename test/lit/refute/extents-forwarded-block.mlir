// A block for the rank after next goes through the next, which cannot know how
// long it is.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "unequal-extents"'

sched.algorithm @relay(%in, %out) alltoallv requires(size == 3) {
  step {
    store %in[rank], %out[rank]
    send %in[rank + 2] to (rank + 1) port @far
    send %in[rank + 1] to (rank + 1)
  }
  step {
    // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 3 ranks, rank 1 receives a message of the wrong length in step 1
    // CHECK: note: expected the length of the block from rank 1 to rank 2; found that of the block from rank 0 to rank 2
    // CHECK-NEXT: :[[@LINE-6]]:{{[0-9]+}}: note: rank 0 sent it here, in step 0
    %passing = recv from (rank - 1) port @far like %in[rank + 1]
    send %passing to (rank + 1) port @far
    %near = recv from (rank - 1)
    store %near, %out[rank - 1]
  }
  step {
    %far = recv from (rank - 1) port @far
    store %far, %out[rank - 2]
  }
}
