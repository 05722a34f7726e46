// Each of these is right with copies. Where lending would be wrong, the check
// says so in a note and still succeeds.
//
// RUN: split-file --leading-lines %s %t
// RUN: ccc check --all-tunings --ranks 2 %t/no-reply.mlir 2>&1 | FileCheck %s --check-prefix=NO-REPLY
// RUN: ccc check --all-tunings --ranks 2 %t/no-reply.mlir --json | grep stages_in_place
// RUN: ccc check --all-tunings --ranks 2 %t/early-reply.mlir 2>&1 | FileCheck %s --check-prefix=EARLY
// RUN: ccc check --all-tunings --ranks 2 %t/output.mlir 2>&1 | FileCheck %s --check-prefix=OUTPUT
// RUN: ccc check --all-tunings --ranks 2 %t/output.mlir --json | grep stages_out_of_place
// RUN: ccc check --all-tunings --ranks 2 %t/safe.mlir 2>&1 | FileCheck %s --check-prefix=SAFE --implicit-check-not=note
// RUN: ccc check --ranks 2 %t/output.mlir 2>&1 | not grep note

//--- no-reply.mlir
// In place, the sum replaces the input that the peer may not have read yet.
sched.algorithm @swap(%in, %out) allreduce requires(size == 2) {
  step { send %in[0] to (rank + 1) }
  step {
    %got = recv from (rank + 1)
    %sum = reduce final %got, %in[0]
    // NO-REPLY: :[[@LINE+6]]:{{[0-9]+}}: note: @swap sends copies on direct links: with 2 ranks, protocol direct, in place, rank 0 may overwrite %in[0] while it is lent to rank 1
    // NO-REPLY: note: expected the write to follow the row that reads the chunk
    // NO-REPLY-NEXT: :[[@LINE-6]]:{{[0-9]+}}: note: rank 0 lends %in[0] here, in step 0
    // NO-REPLY-NEXT: :[[@LINE-5]]:{{[0-9]+}}: note: rank 1 reads it here, in step 1
    // NO-REPLY-NEXT: :[[@LINE+2]]:{{[0-9]+}}: note: rank 0 writes %out[0] here, in step 1
    // NO-REPLY-NEXT: @swap: proven
    store %sum, %out[0]
  }
}

//--- early-reply.mlir
// The signal leaves in the same step as the read, so it may leave first.
// EARLY: in place, rank 0 may overwrite %in[0] while it is lent to rank 1
sched.algorithm @early(%in, %out) allreduce requires(size == 2) {
  %theirs = scratch like %in[0]
  step { send %in[0] to (rank + 1) }
  step {
    %got = recv from (rank + 1)
    store %got, %theirs[0]
    signal to (rank + 1)
  }
  step { wait from (rank + 1) }
  step {
    %sum = reduce final %theirs[0], %in[0]
    store %sum, %out[0]
  }
}

//--- output.mlir
// A stored value is lent from %out, which the sum replaces in any placement.
// OUTPUT-NOT: in place
// OUTPUT: with 2 ranks, protocol direct, rank 0 may overwrite %out[0] while it is lent to rank 1
// OUTPUT: note: rank 0 lends %out[0] here, in step 1
// OUTPUT: note: rank 0 writes %out[0] here, in step 2
sched.algorithm @accumulate(%in, %out) allreduce requires(size == 2) {
  step {
    %mine = load %in[0]
    store %mine, %out[0]
  }
  step { send %out[0] to (rank + 1) }
  step {
    %got = recv from (rank + 1)
    %sum = reduce final %got, %out[0]
    store %sum, %out[0]
  }
}

//--- safe.mlir
// The signal leaves after the read.
// SAFE: @late: proven
sched.algorithm @late(%in, %out) allreduce requires(size == 2) {
  %theirs = scratch like %in[0]
  step { send %in[0] to (rank + 1) }
  step {
    %got = recv from (rank + 1)
    store %got, %theirs[0]
  }
  step {
    signal to (rank + 1)
    wait from (rank + 1)
  }
  step {
    %sum = reduce final %theirs[0], %in[0]
    store %sum, %out[0]
  }
}

// In place, the copy writes nothing.
// SAFE: @onto_itself: proven
sched.algorithm @onto_itself(%in, %out) allgather requires(size == 2) {
  step { send %in[0] to (rank + 1) }
  step {
    %mine = load %in[0]
    store %mine, %out[rank]
    %got = recv from (rank + 1)
    store %got, %out[rank + 1]
  }
}

// Scratch is never lent.
// SAFE: @from_scratch: proven
sched.algorithm @from_scratch(%in, %out) allreduce requires(size == 2) {
  %copy = scratch like %in[0]
  step {
    %mine = load %in[0]
    store %mine, %copy[0]
  }
  step { send %copy[0] to (rank + 1) }
  step {
    %got = recv from (rank + 1)
    %sum = reduce final %got, %in[0]
    store %sum, %out[0]
  }
}
