// RUN: ccc-opt --sched-to-plan --split-input-file --verify-diagnostics %s | FileCheck %s

// CHECK-NOT: @helper
sched.algorithm private @helper() barrier {}

// CHECK-LABEL: plan.program @a_row_each(%parts = 2) reduce_scatter requires(size > %parts) {
// CHECK-NEXT:    %input = plan.buffer input
// CHECK-NEXT:    %in = sched.split %input into (size * %parts)
// CHECK-NEXT:    %output = plan.buffer output
// CHECK-NEXT:    %out = sched.split %output into (%parts)
// CHECK-NEXT:    plan.step slice (0) {
// CHECK-NEXT:      %got = plan.row data
// CHECK-NEXT:      plan.recv %got from (rank - 1) port @main protocol (simple)
// CHECK-NEXT:      %sum = plan.row final
// CHECK-NEXT:      plan.take %sum, %got
// CHECK-NEXT:      plan.read %sum, %in[rank]
// CHECK-NEXT:      %row = plan.row data
// CHECK-NEXT:      plan.take %row, %sum
// CHECK-NEXT:      plan.write %row, %out[0]
// CHECK-NEXT:    }
sched.algorithm @a_row_each(%in, %out, %parts = 2) reduce_scatter chunks(%parts)
    requires(size > %parts) {
  step {
    %got = recv from (rank - 1)
    %sum = reduce final %got, %in[rank]
    store %sum, %out[0]
  }
}

// A port defaults to the lane or the stage.
// CHECK-LABEL: @ports
// CHECK:         plan.row signal
// CHECK-NEXT:    plan.send {{.*}} port @up
// CHECK:         plan.send {{.*}} port @side
// CHECK:         plan.send {{.*}} port @stage.0
// CHECK:         plan.recv {{.*}} port @stage.1
sched.algorithm @ports() barrier {
  lane @up {
    step {
      signal to (1)
      signal to (1) port @side
    }
  }
  stages {
    step { signal to (1) }
    step { wait from (1) }
  }
}

// -----

sched.algorithm @inner() barrier {}
// expected-error @below {{must be inlined first}}
sched.algorithm @outer() barrier { call @inner() }
