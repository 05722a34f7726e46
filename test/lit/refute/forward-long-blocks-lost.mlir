// Only short blocks are forwarded, and nothing moves those of 65 bytes.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "result"'

sched.import "alltoall/bruck.mlir"

// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: with 1 rank, blocks of 65 bytes, rank 0's %out[0] is never written
sched.algorithm @gap(%in, %out) alltoallv requires(size == 1) {
  forward up_to 64
  call @bruck_alltoall(%in, %out)
  step {
    when bytes(%in[0]) <= 65 {} else { store %in[0], %out[0] }
  }
}
