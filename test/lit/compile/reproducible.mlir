// RUN: ccc compile %s --ranks 1-5 -o %t.cccb
// RUN: ccc inspect %t.cccb | FileCheck %s
// RUN: ccc check %s --ranks 1-5 | FileCheck %s --check-prefix=REPORT

// CHECK-LABEL: schedule in_rank_order
// CHECK:       reproducible yes
// REPORT: @in_rank_order: proven {{.*}}; its sums are reproducible
sched.algorithm @in_rank_order(%in, %out) reduce_scatter {
  step { for %k = 1 to size { send %in[rank + %k] to (rank + %k) } }
  step {
    %sum = reduce final {
      for %peer = 0 to size {
        if (%peer == rank(sorted)) {
          take %in[rank]
        } else {
          %got = recv from (%peer) on sorted
          take %got
        }
      }
    }
    store %sum, %out[0]
  }
}

// Channels and the topology renumber the team.
// CHECK-LABEL: schedule in_team_order
// CHECK:       reproducible no
// REPORT: @in_team_order: proven {{.*}} step{{s?$}}
sched.algorithm @in_team_order(%in, %out) reduce_scatter {
  step { for %k = 1 to size { send %in[rank + %k] to (rank + %k) } }
  step {
    %sum = reduce final {
      for %peer = 0 to size {
        if (%peer == rank) {
          take %in[rank]
        } else {
          %got = recv from (%peer)
          take %got
        }
      }
    }
    store %sum, %out[0]
  }
}

sched.import "reduce/chain.mlir"

// In rank order, but rounded at every hop.
// CHECK-LABEL: schedule rounding_often
// CHECK:       reproducible no
sched.algorithm @rounding_often(%in, %out) reduce {
  %sum = scratch like %in[0]
  call @chain_reduce on sorted (%in, %sum, root = size - 1)
  %last = let rank(sorted) == size - 1
  step {
    if (%last and rank == root) {
      store %sum[0], %out[0]
    } else if (%last) {
      send %sum[0] to (root)
    } else if (rank == root) {
      %got = recv from (size - 1) on sorted
      store %got, %out[0]
    }
  }
}
