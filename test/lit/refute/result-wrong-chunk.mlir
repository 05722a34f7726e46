// A ring that is off by one in the chunk that it adds.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @ring(%in, %out) allreduce chunks(size) requires(size > 1) {
  step { send %in[rank - 1] to (rank + 1) }
  for %k = 2 to size {
    step {
      %got = recv from (rank - 1)
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 3 ranks, rank 0's %out[0] is wrong
      // CHECK: note: expected in[0] of ranks 0, 1, 2; found in[0] of ranks 0, 1 and in[1] of rank 2
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 2 added it here, in step 1 (%k = 2)
      %sum = reduce %got, %in[rank - %k + 1]
      send %sum to (rank + 1)
    }
  }
  step {
    %got = recv from (rank - 1)
    %sum = reduce final %got, %in[rank]
    store %sum, %out[rank]
    send %sum to (rank + 1)
  }
  for %k = 1 to size {
    step {
      %got = recv from (rank - 1)
      store %got, %out[rank - %k]
      if (%k < size - 1) { send %got to (rank + 1) }
    }
  }
}
