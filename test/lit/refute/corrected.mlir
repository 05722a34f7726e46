// The nearest right schedules to the wrong ones here: the prover must not refute
// them too.
//
// RUN: ccc check %s --ranks 2-5 --json | FileCheck %s

// CHECK-NOT: "refutation"
// CHECK-COUNT-8: "proven": true
// CHECK-NOT: "refutation"

sched.algorithm @waits_for_previous_tile(%in, %out) allreduce
    requires(size == 2) {
  %theirs = scratch like %in[0]
  lane @trade {
    after @add previous
    step {
      send %in[0] to (rank + 1)
      %got = recv from (rank + 1)
      store %got, %theirs[0]
    }
  }
  lane @add {
    after @trade
    step {
      %sum = reduce final %theirs[0], %in[0]
      store %sum, %out[0]
    }
  }
}

// No rank waits for its own lanes across tiles, but a lane cannot end its tile
// until the peer has answered a signal from the lane that read the scratch.
sched.algorithm @reuses_scratch_after_an_echo(%in, %out) allreduce
    requires(size == 2) {
  %theirs = scratch like %in[0]
  lane @trade {
    step {
      send %in[0] to (rank + 1)
      %got = recv from (rank + 1)
      store %got, %theirs[0]
    }
  }
  lane @add {
    after @trade
    step {
      %sum = reduce final %theirs[0], %in[0]
      store %sum, %out[0]
    }
    step { signal to (rank + 1) }
    step { wait from (rank + 1) }
    step { signal to (rank + 1) port @echo }
  }
  lane @trade {
    step { wait from (rank + 1) port @echo }
  }
}

// In place, the reply cannot arrive before the input has left.
sched.algorithm @reply_in_the_same_step(%in, %out) allreduce
    requires(size == 2) {
  step {
    if (rank == 0) {
      %got = recv from (1)
      %sum = reduce final %got, %in[0]
      store %sum, %out[0]
      send %sum to (1)
    } else {
      send %in[0] to (0)
      %sum = recv from (0)
      store %sum, %out[0]
    }
  }
}

sched.algorithm @pairwise_out_of_place(%in, %out) alltoall out_of_place {
  step { store %in[rank], %out[rank] }
  for %k = 1 to size {
    step { send %in[rank + %k] to (rank + %k) }
    step {
      %got = recv from (rank - %k)
      store %got, %out[rank - %k]
    }
  }
}

// In place the copy is left out, so it does not race with the send.
sched.algorithm @copies_onto_itself(%in, %out) allgather requires(size == 2) {
  step {
    store %in[0], %out[rank]
    send %in[0] to (rank + 1)
    %got = recv from (rank + 1)
    store %got, %out[rank + 1]
  }
}

sched.algorithm @both_ends_ask_about_one_block(%in, %out) alltoallv {
  step {
    store %in[rank], %out[rank]
    for %k = 1 to size {
      when bytes(%in[rank + %k]) <= 256 {
        send %in[rank + %k] to (rank + %k) port @short
      } else {
        send %in[rank + %k] to (rank + %k)
      }
    }
  }
  for %k = 1 to size {
    step {
      when bytes(%out[rank - %k]) <= 256 {
        %got = recv from (rank - %k) port @short
        store %got, %out[rank - %k]
      }
    }
    step {
      when bytes(%out[rank - %k]) <= 256 {
      } else {
        %got = recv from (rank - %k)
        store %got, %out[rank - %k]
      }
    }
  }
}

sched.algorithm @central_barrier() barrier {
  if (rank == 0) {
    step { for %peer = 1 to size { wait from (%peer) } }
    step { for %peer = 1 to size { signal to (%peer) } }
  } else {
    step {
      signal to (0)
      wait from (0)
    }
  }
}
