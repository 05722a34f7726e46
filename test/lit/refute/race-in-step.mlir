// A chunk is forwarded in the step that receives it.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "race"'

sched.algorithm @chain(%in, %out) broadcast {
  step {
    if (rank == root) {
      store %in[0], %out[0]
      if (size > 1) { send %in[0] to (rank + 1) }
    } else {
      %got = recv from (rank - 1)
      store %got, %out[0]
      // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 3 ranks, root 0, rank 1 has a race on %out[0]
      // CHECK: note: expected one to end before the other starts; no step, wait or message orders them
      // CHECK-NEXT: :[[@LINE-3]]:{{[0-9]+}}: note: rank 1 writes %out[0] here, in step 0
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 1 reads %out[0] here, in step 0
      if ((rank + 1) mod size ne root) { send %out[0] to (rank + 1) }
    }
  }
}
