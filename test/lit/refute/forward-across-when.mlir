// No length is sent for a row within a `when`, so no other row may take its data.
//
// RUN: %exits 1 ccc check %s > %t
// RUN: FileCheck %s < %t

sched.algorithm @message(%in, %out) alltoallv requires(size == 2) {
  forward
  step {
    store %in[rank], %out[rank]
    when bytes(%in[rank + 1]) <= 8 {
      send %in[rank + 1] to (rank + 1)
    } else {
      send %in[rank + 1] to (rank + 1)
    }
    // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: with 2 ranks, blocks of 8 bytes, rank {{.}} takes data out of a 'when' in step 0
    // CHECK: note: rank {{.}} sent it here
    %got = recv from (rank + 1)
    store %got, %out[rank + 1]
  }
}

sched.algorithm @scratch(%in, %out) gatherv requires(size == 1) {
  forward
  %held = scratch like %in[0]
  step { store %in[0], %held[0] }
  step {
    // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: with 1 rank, root 0, blocks of 8 bytes, rank 0 takes data into a 'when' in step 1
    // CHECK: note: rank 0 wrote it here
    when bytes(%in[0]) <= 8 { store %held[0], %out[0] } else { store %in[0], %out[0] }
  }
}
