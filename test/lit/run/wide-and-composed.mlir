// Rows that the built-in schedules do not have, run for real: lists of chunks,
// one link twice in a row, scratch shared by stages, and lanes within calls.
// RUN: ccc compile %s %S/../compile/composition.mlir %S/../compile/wide-rows.mlir \
// RUN:   --ranks 2-3 -o %t.cccb
// DEFINE: %{bench} = %exits 0 ccc bench --bundle %t.cccb -b 4 -e 2M -f 11 -n 2 -w 0
// RUN: %{bench} alltoall --ranks 7 --schedule bruck | FileCheck %s
// RUN: %{bench} alltoall --ranks 4 --schedule bruck --protocol ll --channels 3 | FileCheck %s
// RUN: %{bench} allreduce --ranks 2 --schedule both_ways | FileCheck %s
// RUN: %{bench} allreduce --ranks 2 --schedule both_ways --protocol ll --slices 3 | FileCheck %s
// RUN: %{bench} allreduce --ranks 2 --schedule swap:parts=300 -d f64 | FileCheck %s
// RUN: %{bench} allreduce --ranks 2 --schedule swap:parts=300 --protocol ll | FileCheck %s
// RUN: %{bench} allreduce --ranks 5 --schedule through_scratch -o avg | FileCheck %s
// RUN: %{bench} allreduce --ranks 4 --schedule through_leaders -o avg -d i32 | FileCheck %s
// RUN: %{bench} allreduce --ranks 6 --schedule in_pieces --channels 2 | FileCheck %s
// RUN: %{bench} allreduce --ranks 4 --schedule around_lanes | FileCheck %s
// CHECK: Wrong elements : 0 OK

sched.algorithm @bruck(%in, %out) alltoall {
  %held = scratch like %in[*]
  step { store %in[rank + %i for %i = 0 to size], %held[*] }
  for %bit = 1 to size times 2 {
    %moving = view %held[%i for %i = 0 to size if %i and %bit]
    step { send %moving[*] to (rank + %bit) }
    step {
      %got = recv from (rank - %bit)
      store %got, %moving[*]
    }
  }
  step { store %held[*], %out[rank - %i for %i = 0 to size] }
}

// On two ranks, both neighbours are the same rank.
sched.algorithm @both_ways(%in, %out) allreduce requires(size == 2) {
  step {
    %mine = load %in[0]
    send %mine to (rank + 1)
    send %mine to (rank - 1)
  }
  step {
    %spare = recv from (rank - 1) like %in[0]
    %got = recv from (rank + 1)
    %sum = reduce final %got, %in[0]
    store %sum, %out[0]
  }
}
