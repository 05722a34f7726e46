// The receiver asks about the block that it sends, not the one it gets. Only
// blocks of different lengths show it.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "unmatched-message"'

sched.algorithm @swap(%in, %out) alltoallv requires(size == 2) {
  step {
    store %in[rank], %out[rank]
    when bytes(%in[rank + 1]) <= 256 {
      send %in[rank + 1] to (rank + 1) port @short
      %got = recv from (rank + 1) port @short
      store %got, %out[rank + 1]
    } else {
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 2 ranks, blocks of [257 257; 256 256] bytes by sender, rank 0 sends a message in step 0 that rank 1 never receives
      // CHECK: note: expected rank 1 to receive 1 message from rank 0 on this port; found 0
      // CHECK-NEXT: :[[@LINE-5]]:{{[0-9]+}}: note: rank 1 instead receives from rank 0 on another port here, in step 0
      send %in[rank + 1] to (rank + 1)
      %got = recv from (rank + 1)
      store %got, %out[rank + 1]
    }
  }
}
