// The values are right, but chunk 0 can be longer than chunk 1.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "unequal-extents"'

sched.algorithm @staged(%in, %out) allgather chunks(2) requires(size == 1) {
  %stage = scratch like %in[1]
  for %k = 0 to 2 {
    // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: with 1 rank, rank 0's %stage[0] has the wrong length in step 0 (%k = 0)
    // CHECK: note: expected the length of part 0 of a block, like the rest of the transfer; found that of part 1 of a block
    step { store %in[%k], %stage[0] }
    step { store %stage[0], %out[%k] }
  }
}
