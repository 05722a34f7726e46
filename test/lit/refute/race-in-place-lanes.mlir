// A tree's lanes are ordered by the messages that go through its root. Here no
// message leads from a rank's send to its own store.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "race"'

sched.algorithm @swap(%in, %out) alltoall requires(size == 2) {
  lane @put {
    step { send %in[rank + 1] to (rank + 1) port @data }
  }
  lane @get {
    step {
      %got = recv from (rank + 1) port @data
      // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 2 ranks, in place, rank 0 has a race on %out[1], which is also %in[1]
      // CHECK: note: expected one to end before the other starts; no step, wait or message orders them
      // CHECK-NEXT: :[[@LINE-7]]:{{[0-9]+}}: note: rank 0 reads %in[1] here, in step 0 of lane put
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 writes %out[1] here, in step 0 of lane get
      store %got, %out[rank + 1]
      store %in[rank], %out[rank]
    }
  }
}
