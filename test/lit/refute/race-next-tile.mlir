// The first lane lacks `after @add previous`, so it may run a tile ahead.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "race"'

sched.algorithm @swap(%in, %out) allreduce requires(size == 2) {
  %theirs = scratch like %in[0]
  lane @trade {
    step {
      send %in[0] to (rank + 1)
      %got = recv from (rank + 1)
      // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 2 ranks, rank 0 has a race on %theirs[0]
      // CHECK: note: expected a tile to finish with scratch before the next writes it; make the writer wait with 'after @lane previous'
      // CHECK-NEXT: :[[@LINE+8]]:{{[0-9]+}}: note: rank 0 reads %theirs[0] here, in step 0 of lane add
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 writes %theirs[0] here, in step 0 of lane trade, in the next tile
      store %got, %theirs[0]
    }
  }
  lane @add {
    after @trade
    step {
      %sum = reduce final %theirs[0], %in[0]
      store %sum, %out[0]
    }
  }
}
