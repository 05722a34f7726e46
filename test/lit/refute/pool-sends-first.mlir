// Every link is deep enough, but each rank sends in 300 steps before it receives.
// On one node no pool holds those messages, so only the second shape is refuted.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "pool"'
// RUN: ccc check %s --set parts=128 --without pipeline | FileCheck %s --check-prefix=FITS
// FITS: links need 128 slots; the pool's window is 256 steps

sched.algorithm @hoard(%in, %out, %parts = 150) allgather chunks(%parts)
    requires(size == 3) {
  for %part = 0 to %parts {
    for %k = 1 to size {
      // CHECK: :[[@LINE+3]]:{{[0-9]+}}: error: with 3 ranks, on nodes [0 0 1], lane main of rank 0 holds 256 messages in its pool, and must send more in step 256 before they can be received
      // CHECK: note: expected a lane to be at most 256 sending steps ahead of its receivers
      // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 sends the oldest here, in step 0 (%part = 0, %k = 1)
      step { send %in[%part] to (rank + %k) }
      // CHECK: :[[@LINE-1]]:{{[0-9]+}}: note: rank 1, which is to receive it, waits here, in step 256
    }
  }
  step {
    for %part = 0 to %parts {
      store %in[%part], %out[rank * %parts + %part]
      for %k = 1 to size {
        %got = recv from (rank - %k)
        store %got, %out[(rank - %k) * %parts + %part]
      }
    }
  }
}
