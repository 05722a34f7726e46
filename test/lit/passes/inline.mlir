// RUN: ccc-opt --sched-inline --split-input-file --verify-diagnostics %s | FileCheck %s

sched.algorithm private @pass_on(%in, %out, %hop = 1) reduce chunks(size)
    requires(%hop < size) {
  lane @up {
    step {
      %got = recv from (rank - %hop) port @side
      %sum = reduce final where rank == root %got, %in[rank]
      send %sum to (rank + %hop)
    }
  }
}

// On the caller's own team, only the buffers and the names change.
// CHECK-LABEL: @same_team
// CHECK-NEXT:  group {
// CHECK-NEXT:    %hop = let 1
// CHECK-NEXT:    require (%hop < size) "@pass_on's requires(%hop < size)"
// CHECK-NEXT:    %[[IN:.*]] = split %in into (size)
// CHECK-NEXT:    split %out into (size)
// CHECK-NEXT:    lane @pass_on.0.up {
// CHECK:           recv from (rank - %hop) port @pass_on.0.side
// CHECK-NEXT:      reduce final where rank == root %got, %[[IN]][rank]
// CHECK-NOT:   call
sched.algorithm @same_team(%in, %out) reduce {
  call @pass_on(%in, %out)
}

// CHECK-LABEL: @other_team
// CHECK:         %team = team reroot(node, 0)
// CHECK-NEXT:    %hop = let rank(rail) + 1
// CHECK-NEXT:    require (%hop < size(%team))
// CHECK-NEXT:    %[[VIEW:.*]] = view %in[1]
// CHECK-NEXT:    %[[IN:.*]] = split %[[VIEW]] into (size(%team))
// CHECK:           recv from (rank(%team) - %hop) on %team
// CHECK-NEXT:      %sum = reduce %got, %[[IN]][rank(%team)]
// CHECK-NEXT:      send %sum to (rank(%team) + %hop) on %team
sched.algorithm @other_team(%in, %out) allreduce chunks(2) {
  call partial @pass_on on node (%in[1], %out, hop = rank(rail) + 1, root = 0)
}

// Calls within calls: the teams compose, and a caller's lane has its own copies.
// CHECK-LABEL: @nested
// CHECK:         %[[RAIL:.*]] = team rail
// CHECK:         team reroot(node(%[[RAIL]]), 0)
// CHECK:         lane @other_team.0.pass_on.0.up
// CHECK:         lane @other_team.0.pass_on.0.up
// CHECK:         lane @other_team.1.pass_on.0.up
sched.algorithm @nested(%in, %out) allreduce {
  call @other_team on rail (%in, %out)
  call @other_team(%in, %out)
  lane @beside { call @other_team(%in, %out) }
}

// -----

sched.algorithm @ping(%in, %out) allreduce { call @pong(%in, %out) }
// expected-error @below {{@ping calls itself; write the recursion as a loop}}
sched.algorithm @pong(%in, %out) allreduce { call @ping(%in, %out) }
