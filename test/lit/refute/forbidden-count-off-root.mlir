// Right as a gather, but in a gatherv rank 1 was never given rank 2's count.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "forbidden-access"'

sched.algorithm @chain(%in, %out) gatherv requires(size == 3) {
  step {
    if (rank == root) {
      store %in[0], %out[rank]
      for %k = 1 to size {
        %got = recv from (rank + 1)
        store %got, %out[rank + %k]
      }
    } else {
      send %in[0] to (rank - 1)
      if ((rank - root) mod size == 1) {
        // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: with 3 ranks, root 0, rank 1 needs the length of %out[2] in step 0
        // CHECK: note: expected only the root, rank 0, to ask; no other rank of a gatherv knows more than its own count
        %got = recv from (rank + 1) like %out[rank + 1]
        send %got to (rank - 1)
      }
    }
  }
}
