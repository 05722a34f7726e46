// Each rank starts the sum with its own input.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "equal-bits"'

sched.algorithm @one_shot(%in, %out) allreduce {
  step {
    for %k = 1 to size { send %in[0] to (rank + %k) }
  }
  step {
    // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 3 ranks, rank 1's %out[0] can differ from rank 0's in its last bits
    // CHECK: note: expected the same order of reduction on every rank, since floating-point results depend on it
    // CHECK-NEXT: :[[@LINE+2]]:{{[0-9]+}}: note: rank 0 holds final(r0 + r1 + r2), finished here, in step 1
    // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 1 holds final(r1 + r2 + r0), finished here, in step 1
    %sum = reduce final {
      take %in[0]
      for %k = 1 to size {
        %got = recv from (rank + %k)
        take %got
      }
    }
    store %sum, %out[0]
  }
}
