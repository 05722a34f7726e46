// RUN: ccc-opt --sched-to-plan --plan-fuse %s | FileCheck %s

// CHECK-LABEL: @chain
// CHECK:         plan.step
// CHECK-NEXT:      %sum = plan.row final
// CHECK-NEXT:      plan.recv %sum from (rank - 1)
// CHECK-NEXT:      plan.read %sum, %in[0]
// CHECK-NEXT:      plan.write %sum, %out[0]
// CHECK-NEXT:      sched.for
// CHECK-NEXT:        plan.send %sum to (rank + %k)
// CHECK-NEXT:      }
// CHECK-NEXT:    }
sched.algorithm @chain(%in, %out) allreduce {
  step {
    %got = recv from (rank - 1)
    %mine = load %in[0]
    %sum = reduce final %got, %mine
    store %sum, %out[0]
    for %k = 1 to size { send %sum to (rank + %k) }
  }
}

// CHECK-LABEL: @fan_in
// CHECK:         %sum = plan.row data
// CHECK-NEXT:    sched.for
// CHECK-NEXT:      plan.like %sum, %in[0]
// CHECK-NEXT:      plan.recv %sum from (%peer)
// CHECK-NEXT:    }
// CHECK-NOT:     plan.row
sched.algorithm @fan_in(%in, %out) allreduce {
  step {
    %sum = reduce {
      for %peer = 1 to size {
        %got = recv from (%peer) like %in[0]
        take %got
      }
    }
    send %sum to (1)
  }
}

// Each reduce rounds, so the two stay apart.
// CHECK-LABEL: @two_roundings
// CHECK:         %first = plan.row data
// CHECK:         %second = plan.row data
// CHECK-NEXT:    plan.take %second, %first
sched.algorithm @two_roundings(%in, %out) allreduce chunks(3) {
  step {
    %first = reduce %in[0], %in[1]
    %second = reduce %first, %in[2]
    store %second, %out[0]
  }
}

// %a cannot move past %b: the two could be on one link, and would swap.
// CHECK-LABEL: @message_order
// CHECK:         plan.recv %a from (rank - 1)
// CHECK-NEXT:    %sum = plan.row data
// CHECK-NEXT:    plan.recv %sum from (rank + 1)
// CHECK-NEXT:    plan.take %sum, %a
sched.algorithm @message_order(%in, %out) allreduce {
  step {
    %a = recv from (rank - 1)
    %b = recv from (rank + 1)
    %sum = reduce %b, %a
    store %sum, %out[0]
  }
}

// A message arrives once, however often it is used.
// CHECK-LABEL: @received_once
// CHECK:         plan.recv %got
// CHECK:         sched.if
// CHECK-NEXT:      plan.take %sum, %got
sched.algorithm @received_once(%in, %out) allreduce {
  step {
    %got = recv from (rank - 1)
    %sum = reduce {
      take %in[0]
      if (rank > 0) { take %got }
    }
    store %sum, %out[0]
  }
}
