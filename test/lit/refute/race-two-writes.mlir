// Every block is stored in the same place. The race is reported, rather than
// the wrong result that follows from it.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "race"'

sched.algorithm @all_pairs(%in, %out) allgather {
  step {
    store %in[0], %out[rank]
    for %k = 1 to size {
      send %in[0] to (rank + %k)
      %got = recv from (rank - %k)
      // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 3 ranks, rank 0 has a race on %out[2]
      // CHECK: note: expected one to end before the other starts; no step, wait or message orders them
      // CHECK-NEXT: :[[@LINE+2]]:{{[0-9]+}}: note: rank 0 writes %out[2] here, in step 0 (%k = 2)
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 writes %out[2] here, in step 0 (%k = 1)
      store %got, %out[rank - 1]
    }
  }
}
