// Takes rank 0 for the root.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "forbidden-access"'

sched.algorithm @star(%in, %out) broadcast {
  step {
    if (rank == 0) {
      // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: with 2 ranks, root 1, rank 0 reads %in[0] in step 0
      // CHECK: note: expected only the root, rank 1, to use it; no other rank of a broadcast has that buffer
      store %in[0], %out[0]
      for %peer = 1 to size { send %in[0] to (%peer) }
    } else {
      %got = recv from (0)
      store %got, %out[0]
    }
  }
}
