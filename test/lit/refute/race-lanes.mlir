// The second lane lacks `after @copy`. Run in the order of the text, it would
// happen to be right.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "race"'

sched.algorithm @swap(%in, %out) allgather requires(size == 2) {
  lane @copy {
    step { store %in[0], %out[rank] }
  }
  lane @trade {
    step {
      // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 2 ranks, rank 0 has a race on %out[0]
      // CHECK: note: expected one to end before the other starts; no step, wait or message orders them
      // CHECK-NEXT: :[[@LINE-6]]:{{[0-9]+}}: note: rank 0 writes %out[0] here, in step 0 of lane copy
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 reads %out[0] here, in step 0 of lane trade
      send %out[rank] to (rank + 1)
      %got = recv from (rank + 1)
      store %got, %out[rank + 1]
    }
  }
}
