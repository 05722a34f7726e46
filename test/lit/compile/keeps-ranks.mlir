// With keeps_ranks, no order and no channel moves the ranks. `ccc check` tries both, and a
// schedule that takes the team's rank for the communicator's is right only with the clause.

// RUN: ccc check %s --ranks 4
// RUN: sed 's/ keeps_ranks {/ {/' %s > %t.mlir
// RUN: %exits 1 ccc check %t.mlir --ranks 4 | FileCheck %s --check-prefix=MOVED
// MOVED: error: with 4 ranks

// RUN: sed 's/out\[%%peer\]/out[%%peer + 1]/' %s > %t.mlir
// RUN: %exits 1 ccc check %t.mlir --ranks 4 | FileCheck %s --check-prefix=MOVED

// RUN: ccc-opt %s | FileCheck %s --check-prefix=PRINTED
// PRINTED: allgather requires(size == 4) keeps_ranks {
// RUN: ccc compile %s --ranks 4 --emit plan | FileCheck %s --check-prefix=PLAN
// PLAN: allgather requires(size(sorted) == 4) {

// RUN: sed 's/ keeps_ranks {/ keeps_ranks keeps_ranks {/' %s > %t.mlir
// RUN: %exits 2 ccc check %t.mlir | FileCheck %s --check-prefix=TWICE
// TWICE: 'keeps_ranks' is given twice

sched.algorithm @fixed(%in, %out) allgather requires(size == 4) keeps_ranks {
  step {
    store %in[0], %out[rank(sorted)]
    for %peer = 0 to size {
      if (%peer ne rank(sorted)) {
        send %in[0] to (%peer) on sorted
        %got = recv from (%peer) on sorted
        store %got, %out[%peer]
      }
    }
  }
}
