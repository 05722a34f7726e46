// Recursive doubling that stops a round short unless size is a power of two.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.algorithm @doubling(%in, %out) allreduce requires(size mod 2 == 0) {
  %sum = scratch like %in[0]
  step { store %in[0], %sum[0] }
  for %round = 0 to log2(size) {
    %peer = let rank xor pow(2, %round)
    if (%peer < size) {
      step { send %sum[0] to (%peer) }
      step {
        %got = recv from (%peer)
        %both = reduce %got, %sum[0]
        store %both, %sum[0]
      }
    }
  }
  step {
    // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 6 ranks, rank 0's %out[0] is wrong
    // CHECK: note: expected in[0] of ranks 0-5; found in[0] of ranks 0-3
    // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 ended the sum without ranks 4, 5 here, in step 5
    %all = reduce final { take %sum[0] }
    store %all, %out[0]
  }
}
