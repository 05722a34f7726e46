// Every link of the chain divides its partial sum.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @chain(%in, %out) reduce requires(size > 1) {
  step {
    if (rank == (root + 1) mod size) {
      send %in[0] to (rank + 1)
    } else {
      %got = recv from (rank - 1)
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 3 ranks, root 0, rank 0's %out[0] is wrong
      // CHECK: note: expected one 'reduce final', of in[0] of ranks 0, 1, 2, to divide an average; found one too early, of in[0] of ranks 1, 2
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 2 applied it here, in step 0
      %sum = reduce final %got, %in[0]
      if (rank == root) { store %sum, %out[0] } else { send %sum to (rank + 1) }
    }
  }
}
