// Forwarding with rows that the built-in schedules do not have: several parts,
// a value that meets no buffer, and scratch that is `like` another block.
// RUN: ccc compile %s --ranks 2-4 -o %t.cccb
// DEFINE: %{bench} = %exits 0 ccc bench --bundle %t.cccb -b 64 -e 1M -f 23 -n 2 -w 0
// RUN: %{bench} gatherv --ranks 4 --schedule relay --slices 3 --channels 2 | FileCheck %s
// RUN: %{bench} gatherv --ranks 3 --nodes 2 --schedule relay | FileCheck %s
// RUN: %{bench} scatterv --ranks 5 --schedule peel --slices 2 | FileCheck %s
// RUN: %{bench} scatterv --ranks 4 --nodes 4 --schedule peel --channels 2 | FileCheck %s
// CHECK: Wrong elements : 0 OK

sched.algorithm @relay(%in, %out) gatherv chunks(2) {
  forward
  %me = let (rank - root) mod size
  for %part = 0 to 2 {
    step {
      if (%me == 0) { store %in[%part], %out[2 * rank + %part] } else { send %in[%part] to (rank - 1) }
    }
    for %k = 1 to size - %me {
      step {
        if (%me == 0) {
          %got = recv from (rank + 1)
          store %got, %out[2 * (rank + %k) + %part]
        } else {
          %got = recv from (rank + 1) like %in[%part]
          send %got to (rank - 1)
        }
      }
    }
  }
}

sched.algorithm @peel(%in, %out) scatterv {
  forward
  %left = let size - (rank - root) mod size
  %held = scratch like %out[0 for %k = 0 to %left]
  step {
    if (rank == root) {
      store %in[rank to rank + size], %held[*]
    } else {
      %got = recv from (rank - 1)
      store %got, %held[*]
    }
  }
  step {
    store %held[0], %out[0]
    if (%left > 1) { send %held[1 to %left] to (rank + 1) }
  }
}
