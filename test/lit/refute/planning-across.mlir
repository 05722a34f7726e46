// A rank can only take part in a team across its own seat.
//
// RUN: %exits 1 ccc check %s --ranks 2 | FileCheck %s

sched.import "allreduce/one_shot.mlir"

sched.algorithm @first_seats(%in, %out) allreduce {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: with 2 ranks, rank 1 asks for the team across seat 0, which it is not in
  call @one_shot_allreduce on across(team, 0) (%in, %out)
}
