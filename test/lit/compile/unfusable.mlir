// Through a value, rotating chunks is safe. As one row it would overwrite what it
// has yet to read, so the compiler keeps the rows apart and says so.
// RUN: %exits 0 ccc check %s --ranks 1 | FileCheck %s

// CHECK:      warning: @rotate is compiled without fusion
// CHECK:      note: if fused, then with 1 rank
// CHECK-NEXT: @rotate: proven
sched.algorithm @rotate(%in, %out) allgather requires(size == 1) {
  %spare = scratch like %in[0 for %i = 0 to 3]
  step {
    store %in[0], %spare[0]
    store %in[0], %spare[1]
  }
  step {
    %both = load %spare[0 to 2]
    store %both, %spare[1 to 3]
  }
  step { store %spare[2], %out[0] }
}
