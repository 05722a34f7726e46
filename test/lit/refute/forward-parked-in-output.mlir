// The result is right, but a block waits in the place of another, which may be
// shorter.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "unequal-extents"'

sched.algorithm @parked(%in, %out) alltoallv requires(size == 2) {
  forward
  step {
    send %in[rank + 1] to (rank + 1)
    %got = recv from (rank + 1)
    // CHECK: error: with 2 ranks, rank {{.}}'s %out[{{.}}] has the wrong length in step 0
    // CHECK: note: expected the length of the block from rank {{.}} to rank {{.}}, like the rest
    store %got, %out[rank]
  }
  step { store %out[rank], %out[rank + 1] }
  step { store %in[rank], %out[rank] }
}
