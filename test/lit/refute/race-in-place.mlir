// In place, the sum may replace the input before that has been sent.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "race"'

sched.algorithm @swap(%in, %out) allreduce requires(size == 2) {
  step {
    send %in[0] to (rank + 1)
    %got = recv from (rank + 1)
    %sum = reduce final %got, %in[0]
    // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 2 ranks, in place, rank 0 has a race on %out[0], which is also %in[0]
    // CHECK: note: expected one to end before the other starts; no step, wait or message orders them
    // CHECK-NEXT: :[[@LINE-5]]:{{[0-9]+}}: note: rank 0 reads %in[0] here, in step 0
    // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 writes %out[0] here, in step 0
    store %sum, %out[0]
  }
}
