// RUN: ccc-opt --sched-to-plan --plan-assign-channels %s | FileCheck %s

// The header keeps the communicator's own team; all else follows the channel's.
// CHECK-LABEL: @rooted() reduce requires(size > 1)
// CHECK-NEXT:  plan.share (channel) of (channels)
// CHECK-NEXT:  %order = sched.team rotate(team, channel * size / channels)
// CHECK-NEXT:  plan.buffer input on %order
// CHECK:       sched.if (rank(%order) ne root(%order))
// CHECK:         plan.send {{.*}} to (root(%order)) on %order
// CHECK:         plan.send {{.*}} to (0) on node(%order)
sched.algorithm @rooted(%in, %out) reduce requires(size > 1) {
  step {
    if (rank ne root) { send %in[0] to (root) }
    send %in[0] to (0) on node
  }
}
