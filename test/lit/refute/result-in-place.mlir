// Pairwise exchange overwrites a block that a later step still has to send.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @pairwise(%in, %out) alltoall {
  step { store %in[rank], %out[rank] }
  for %k = 1 to size {
    // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 3 ranks, in place, rank 1 reads %in[0] in step 3 (%k = 2) after overwriting it
    // CHECK: note: expected its input, but in place %in[0] is %out[0]; read it earlier, or declare the schedule out_of_place
    // CHECK-NEXT: :[[@LINE+4]]:{{[0-9]+}}: note: rank 1 wrote %out[0] here, in step 2 (%k = 1)
    step { send %in[rank + %k] to (rank + %k) }
    step {
      %got = recv from (rank - %k)
      store %got, %out[rank - %k]
    }
  }
}
