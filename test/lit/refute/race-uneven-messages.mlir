// In an alltoallv the reply orders nothing: its block may be the shorter one,
// and then it drops out of the later tiles.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "race"'

sched.algorithm @swap(%in, %out) alltoallv requires(size == 2) {
  %own = scratch like %in[rank]
  lane @first {
    after @second previous
    step { store %in[rank], %own[0] }
    if (rank == 0) { step { send %in[1] to (1) port @data } }
  }
  lane @second {
    if (rank == 1) { after @first }
    step {
      %got = recv from (rank + 1) port @data
      store %got, %out[rank + 1]
    }
    if (rank == 1) { step { send %in[0] to (0) port @data } }
    // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 2 ranks, rank 0 has a race on %own[0]
    // CHECK: note: expected one to end before the other starts; no step, wait or message orders them
    // CHECK-NEXT: :[[@LINE-12]]:{{[0-9]+}}: note: rank 0 writes %own[0] here, in step 0 of lane first
    // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 reads %own[0] here, in step 1 of lane second
    step { store %own[0], %out[rank] }
  }
}
