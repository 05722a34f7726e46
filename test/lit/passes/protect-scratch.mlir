// RUN: ccc-opt --sched-to-plan --plan-pipeline --plan-protect-scratch %s | FileCheck %s

// The first stage does not use the scratch, and stays free to run ahead.
// CHECK-LABEL: @stages
// CHECK:       lane @stage.0 {
// CHECK-NEXT:    for
// CHECK:       lane @stage.1 {
// CHECK-NEXT:    after @stage.1 previous
// CHECK-NEXT:    after @stage.2 previous
// CHECK-NEXT:    after @main previous
// CHECK-NOT:   previous
sched.algorithm @stages(%in, %out) allreduce chunks(2) {
  %spare = scratch like %in[*]
  %half = view %spare[0]
  stages {
    step { store %in[1], %out[1] }
    step { store %in[0], %half[0] }
    step { store %spare[0], %out[0] }
  }
  step { send %spare[0] to (rank + 1) }
}

// These lanes have names, so their order is for the author to say.
// CHECK-LABEL: @own_lanes
// CHECK-NOT:   previous
sched.algorithm @own_lanes(%in, %out) allreduce {
  %spare = scratch like %in[0]
  lane @fill { step { store %in[0], %spare[0] } }
  lane @drain {
    after @fill
    step { store %spare[0], %out[0] }
  }
}
