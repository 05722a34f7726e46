// Receives from the side that it sends to.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "unmatched-message"'

sched.algorithm @ring(%in, %out) allgather {
  step { store %in[0], %out[rank] }
  for %k = 1 to size {
    step {
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 3 ranks, rank 0 waits for a message in step 1 (%k = 1) that rank 1 never sends
      // CHECK: note: expected rank 1 to send 2 messages to rank 0; found 0
      // CHECK-NEXT: :[[@LINE+3]]:{{[0-9]+}}: note: rank 1 instead sends to rank 2 here, in step 1 (%k = 1)
      %got = recv from (rank + 1)
      store %got, %out[rank - %k]
      send %out[rank - %k + 1] to (rank + 1)
    }
  }
}
