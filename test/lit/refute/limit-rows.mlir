// 800 million rows. The prover gives up after planning a few ranks.
//
// RUN: %exits 1 ccc check %s --ranks 20000 | FileCheck %s
// RUN: %exits 1 ccc check %s --ranks 20000 --json | grep '"check": "limit"'

sched.import "allreduce/ring.mlir"

// CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: with 20000 ranks, the schedule is too large to prove
// CHECK: note: expected at most 16777216 rows on all ranks together
sched.algorithm @huge(%in, %out) allreduce requires(size > 1) {
  call @ring_allreduce(%in, %out)
}
