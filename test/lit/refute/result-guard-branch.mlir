// The branch for long blocks stores them in the wrong place.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

// CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 2 ranks, blocks of 1025 bytes, rank 0's %out[1] is never written
// CHECK: note: expected in[0] of rank 1
// CHECK-NEXT: note: rank 0 ends after step 1
sched.algorithm @swap(%in, %out) alltoallv requires(size == 2) {
  step {
    send %in[rank + 1] to (rank + 1)
    when bytes(%out[rank + 1]) <= 1024 {
      %got = recv from (rank + 1)
      store %got, %out[rank + 1]
    } else {
      %got = recv from (rank + 1)
      store %got, %out[rank]
    }
  }
  step { store %in[rank], %out[rank] }
}
