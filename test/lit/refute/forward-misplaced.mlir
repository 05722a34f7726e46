// RUN: %exits 1 ccc check %s > %t
// RUN: FileCheck %s < %t

sched.algorithm @even(%in, %out) alltoall {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: {{.*}} has a 'forward', but every rank of alltoall knows all lengths
  forward
}

sched.algorithm @negative(%in, %out) alltoallv {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: {{.*}} has a 'forward' with a negative length
  forward up_to 0 - 1
}

sched.algorithm @twice(%in, %out) alltoallv {
  forward up_to 8
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: {{.*}} has a second 'forward' with another length
  forward
}

// CHECK: error: with 2 ranks, rank 1 and rank 0 disagree on the longest block to forward
sched.algorithm @own_limit(%in, %out) alltoallv requires(size == 2) {
  forward up_to 8 + rank
}

sched.algorithm @wide(%in, %out) alltoallv requires(size == 2) {
  forward
  step {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: with 2 ranks, rank 0 has a message of 2 chunks within a 'when'
    when bytes(%in[0]) <= 8 { send %in[*] to (rank + 1) }
  }
}
