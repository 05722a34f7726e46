// Each lane has a port of its own, so these two never meet.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "unmatched-message"'

sched.algorithm @swap(%in, %out) allgather requires(size == 2) {
  lane @put {
    step {
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 2 ranks, rank 0 sends a message in step 0 of lane put that rank 1 never receives
      // CHECK: note: expected rank 1 to receive 1 message from rank 0 on this port; found 0
      // CHECK-NEXT: :[[@LINE+7]]:{{[0-9]+}}: note: rank 1 instead receives from rank 0 on another port here, in step 0 of lane get
      send %in[0] to (rank + 1)
      store %in[0], %out[rank]
    }
  }
  lane @get {
    step {
      %got = recv from (rank + 1)
      store %got, %out[rank + 1]
    }
  }
}
