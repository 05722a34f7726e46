// RUN: ccc-opt --sched-to-plan --plan-pipeline %s | FileCheck %s

// CHECK-LABEL: @slices
// CHECK-NEXT:  plan.tile of (slices)
// CHECK:       sched.for %slice = 0 to slices {
// CHECK-NEXT:    plan.step slice (%slice) {
// CHECK:           plan.send
// CHECK:       sched.for %slice = 0 to slices {
// CHECK-NEXT:    plan.step slice (%slice) {
// CHECK:           plan.recv
sched.algorithm @slices(%in, %out) allreduce {
  step { send %in[0] to (rank + 1) }
  step {
    %got = recv from (rank - 1)
    store %got, %out[0]
  }
}

// CHECK-LABEL: @stages
// CHECK-NOT:   stages
// CHECK:       lane @stage.0 {
// CHECK-NEXT:    for
// CHECK:       lane @stage.1 {
// CHECK-NEXT:    after @stage.0
// CHECK-NEXT:    for
// CHECK:       lane @stage.2 {
// CHECK-NEXT:    after @stage.1
// CHECK-NEXT:    for
sched.algorithm @stages(%in, %out) allreduce chunks(2) {
  stages {
    step { store %in[0], %out[0] }
    step { store %in[1], %out[1] }
    step { send %out[0] to (rank + 1) }
  }
}

// A barrier has no data to slice.
// CHECK-LABEL: @no_data
// CHECK-NEXT:  plan.step slice (0)
sched.algorithm @no_data() barrier {
  step { signal to (rank + 1) }
}
