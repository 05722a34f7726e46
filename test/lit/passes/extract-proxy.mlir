// RUN: ccc-opt --sched-to-plan --plan-fuse --plan-extract-proxy %s | FileCheck %s
// RUN: ccc-opt --sched-to-plan --plan-extract-proxy --plan-extract-proxy %s \
// RUN:   | FileCheck %s --check-prefix=UNFUSED

// The reduction and the store leave only the extents of their first chunks.
// CHECK-LABEL: plan.program @relay() allreduce requires(size > 1)
// CHECK-LABEL: plan.program private @relay.proxy() allreduce {
// CHECK:       %[[ROW:.*]] = plan.row data
// CHECK-NEXT:  if (remote(team, rank - 1)) {
// CHECK-NEXT:    plan.recv %[[ROW]] from (rank - 1)
// CHECK-NEXT:  }
// CHECK-NEXT:  plan.measure %[[ROW]], %in[0]
// CHECK-NEXT:  if (remote(team, rank + 1)) {
// CHECK-NEXT:    plan.send %[[ROW]] to (rank + 1)
//
// Extents still pass from row to row, and a second run adds nothing.
// UNFUSED-LABEL: private @relay.proxy
// UNFUSED:       plan.match %sum, %got
// UNFUSED-NOT:   {{plan.take|plan.read|plan.write|final|relay.proxy}}
// UNFUSED-LABEL: plan.program @local
sched.algorithm @relay(%in, %out) allreduce requires(size > 1) {
  step {
    %got = recv from (rank - 1)
    %sum = reduce final %got, %in[0]
    store %sum, %out[0]
    send %sum to (rank + 1)
  }
}

// Links that cannot leave the node go, with all that only they needed.
// CHECK-LABEL: plan.program private @local.proxy() allgather {
// CHECK-NEXT:  }
sched.algorithm @local(%in, %out) allgather {
  %near = team rotate(node, 1)
  for %k = 1 to size(%near) {
    step {
      store %in[0], %out[rank]
      send %in[0] to (%k) on %near
    }
  }
}

// Lanes go but their ports stay, as do guards. Scratch becomes what it is like.
// CHECK-LABEL: plan.program private @guarded.proxy
// CHECK:       %held = sched.view %in[1]
// CHECK-NEXT:  sched.when bytes(%in[1]) <= 64 {
// CHECK-NEXT:    plan.step
// CHECK-NEXT:      plan.row data
// CHECK-NEXT:      plan.measure %{{.*}}, %held[0]
// CHECK:           plan.send {{.*}} port @out
// CHECK-NOT:   {{lane|after}}
sched.algorithm @guarded(%in, %out) alltoallv {
  %held = scratch like %in[1]
  step { store %in[1], %held[0] }
  lane @out {
    when bytes(%in[1]) <= 64 {
      step { send %held[0] to (1) }
    }
  }
  after @out
}
