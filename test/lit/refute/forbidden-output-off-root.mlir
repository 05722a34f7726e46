// Only the root of a reduce has an output to keep a partial sum in.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "forbidden-access"'

sched.algorithm @chain(%in, %out) reduce requires(size > 1) {
  if (rank == (root + 1) mod size) {
    step { send %in[0] to (rank + 1) }
  } else if (rank ne root) {
    step {
      %got = recv from (rank - 1)
      %sum = reduce %got, %in[0]
      // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: with 3 ranks, root 0, rank 2 writes %out[0] in step 0
      // CHECK: note: expected only the root, rank 0, to use it; no other rank of a reduce has that buffer
      store %sum, %out[0]
    }
    step { send %out[0] to (rank + 1) }
  } else {
    step {
      %got = recv from (rank - 1)
      %sum = reduce final %got, %in[0]
      store %sum, %out[0]
    }
  }
}
