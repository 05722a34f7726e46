// RUN: ccc-opt --sched-to-plan --plan-choose-protocols %s | FileCheck %s

// CHECK-LABEL: @even
// CHECK-NEXT:  plan.fit (wanted)
// CHECK:       plan.send {{.*}} protocol (if offers(team, rank + 1, wanted) then wanted else simple)
// CHECK:       plan.recv {{.*}} protocol (if offers(rail, 0, wanted) then wanted else simple)
// CHECK:       plan.send {{.*}} protocol (if offers(team, 1, ll) then ll else simple)
sched.algorithm @even(%in, %out) alltoall {
  step {
    send %in[0] to (rank + 1)
    %got = recv from (0) on rail like %out[0]
    signal to (1)
  }
}

// CHECK-LABEL: @uneven
// CHECK-NEXT:  plan.fit (simple)
// CHECK:       plan.send {{.*}} protocol (simple)
sched.algorithm @uneven(%in, %out) alltoallv {
  step { send %in[0] to (rank + 1) }
}
