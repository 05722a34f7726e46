// The lane that sends waits for the lane that receives.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "deadlock"'

sched.algorithm @swap(%in, %out) allgather requires(size == 2) {
  lane @get {
    step {
      // CHECK: :[[@LINE+6]]:{{[0-9]+}}: error: with 2 ranks, rank 0 deadlocks in step 0 of lane get
      // CHECK: note: expected every step to end; found a cycle of 4 waits
      // CHECK-NEXT: :[[@LINE+4]]:{{[0-9]+}}: note: rank 0 waits in step 0 of lane get to receive from rank 1
      // CHECK-NEXT: :[[@LINE+8]]:{{[0-9]+}}: note: rank 1 waits before step 0 of lane put for lane get to finish 1 step
      // CHECK-NEXT: :[[@LINE+2]]:{{[0-9]+}}: note: rank 1 waits in step 0 of lane get to receive from rank 0
      // CHECK-NEXT: :[[@LINE+6]]:{{[0-9]+}}: note: rank 0 waits before step 0 of lane put for lane get to finish 1 step
      %got = recv from (rank + 1) port @data
      store %got, %out[rank + 1]
    }
  }
  lane @put {
    after @get
    step {
      send %in[0] to (rank + 1) port @data
      store %in[0], %out[rank]
    }
  }
}
