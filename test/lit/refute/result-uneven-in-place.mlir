// Lands the peer's share in %out, which in place is this rank's own share.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @swap(%in, %out) reduce_scatterv requires(size == 2) {
  step {
    send %in[rank + 1] to (rank + 1)
    %got = recv from (rank + 1)
    store %got, %out[0]
  }
  step {
    // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: with 2 ranks, in place, rank {{.}} reads %in[{{.}}] in step 1 after overwriting it
    // CHECK: note: expected its input, but in place %in[{{.}}] is %out[0]; read it earlier{{$}}
    %sum = reduce final %out[0], %in[rank]
    store %sum, %out[0]
  }
}
