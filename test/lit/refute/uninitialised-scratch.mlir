// Scratch does not start at zero.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "uninitialised-read"'

sched.algorithm @star(%in, %out) reduce requires(size > 1) {
  %total = scratch like %in[0]
  if (rank ne root) {
    step { send %in[0] to (root) }
  } else {
    for %k = 1 to size {
      step {
        %got = recv from (root + %k)
        // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 2 ranks, root 0, rank 0 reads %total[0] in step 0 (%k = 1) before it is written
        // CHECK: note: expected an earlier step to store to it
        // CHECK-NEXT: :[[@LINE+2]]:{{[0-9]+}}: note: rank 0 first writes it here, in step 0 (%k = 1)
        %sum = reduce %total[0], %got
        store %sum, %total[0]
      }
    }
    step {
      %sum = reduce final %total[0], %in[0]
      store %sum, %out[0]
    }
  }
}
