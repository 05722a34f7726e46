// A list of chunks is one message, unless it is wider than a message may be.
// RUN: ccc compile %s --ranks 2 --emit rows | FileCheck %s
// RUN: ccc compile %s --ranks 2 --emit rows --without chunk | FileCheck %s --check-prefix=SINGLE
// RUN: ccc compile %s --ranks 2 --emit rows --set parts=130 | FileCheck %s --check-prefix=SPLIT

// CHECK:       step 0
// CHECK-NEXT:    %in[0] %in[1] -> rank 1
// CHECK-NEXT:  step 1

// SINGLE:      step 0
// SINGLE-NEXT:   %in[0] -> rank 1
// SINGLE-NEXT:   %in[1] -> rank 1

// SPLIT:       step 0
// SPLIT-NEXT:    %in[0] {{.*}} %in[127] -> rank 1
// SPLIT-NEXT:    %in[128] %in[129] -> rank 1
sched.algorithm @swap(%in, %out, %parts = 2) allreduce chunks(%parts) requires(size == 2) {
  step { send %in[*] to (rank + 1) }
  step {
    %got = recv from (rank + 1)
    %sum = reduce final %got, %in[*]
    store %sum, %out[*]
  }
}
