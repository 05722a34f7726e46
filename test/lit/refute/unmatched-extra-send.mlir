// The last block is forwarded too, and the next call would receive it.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "unmatched-message"'

sched.algorithm @ring(%in, %out) allgather requires(size > 1) {
  step {
    store %in[0], %out[rank]
    send %in[0] to (rank + 1)
  }
  for %k = 1 to size {
    step {
      %got = recv from (rank - 1)
      store %got, %out[rank - %k]
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 2 ranks, rank 0 sends a message in step 1 (%k = 1) that rank 1 never receives
      // CHECK: note: expected rank 1 to receive 2 messages from rank 0; found 1
      // CHECK-NEXT: :[[@LINE-4]]:{{[0-9]+}}: note: rank 1 receives the last here, in step 1 (%k = 1)
      send %got to (rank + 1)
    }
  }
}
