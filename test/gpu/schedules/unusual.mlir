// Right schedules whose rows take paths through a kernel that neither the
// built-in ones nor those of test/runtime take.

// One block hands scratch to another, and waits to reuse it in the next tile.
sched.algorithm @handing_allreduce(%in, %out) allreduce {
  %all = scratch like %in[0 for %peer = 0 to size]
  lane @collect {
    after @add previous
    step {
      store %in[0], %all[rank]
      for %k = 1 to size {
        send %in[0] to (rank + %k)
        %got = recv from (rank - %k)
        store %got, %all[rank - %k]
      }
    }
  }
  lane @add {
    after @collect
    step {
      %sum = reduce final {
        for %peer = 0 to size { take %all[%peer] }
      }
      store %sum, %out[0]
    }
  }
}

// Two reductions are never fused, so a temporary of three chunks joins them.
sched.algorithm @two_sums_allreduce(%in, %out) allreduce chunks(3)
    requires(size > 2) {
  step {
    for %k = 1 to size { send %in[*] to (rank + %k) }
  }
  step {
    %pair = reduce {
      for %peer = 0 to 2 {
        if (%peer == rank) {
          take %in[*]
        } else {
          %got = recv from (%peer) like %in[*]
          take %got
        }
      }
    }
    %sum = reduce final {
      take %pair
      for %peer = 2 to size {
        if (%peer == rank) {
          take %in[*]
        } else {
          %got = recv from (%peer) like %in[*]
          take %got
        }
      }
    }
    store %sum, %out[*]
  }
}

// One row of rank 0 takes two messages from one link, and puts two on another.
sched.algorithm @relayed_allreduce(%in, %out) allreduce requires(size == 3) {
  if (rank == 0) {
    step {
      %near = recv from (1)
      %far = recv from (1)
      %sum = reduce final %in[0], %near, %far
      store %sum, %out[0]
      send %sum to (1)
      send %sum to (1)
    }
  } else if (rank == 1) {
    step {
      send %in[0] to (0)
      %far = recv from (2) like %in[0]
      send %far to (0)
    }
    step {
      %mine = recv from (0)
      store %mine, %out[0]
      %theirs = recv from (0) like %in[0]
      send %theirs to (2)
    }
  } else {
    step { send %in[0] to (1) }
    step {
      %sum = recv from (1)
      store %sum, %out[0]
    }
  }
}

// Each rank gets the data from its own row of one wide step at the root, so it
// can finish before another has begun.
sched.algorithm @echoing_broadcast(%in, %out) broadcast {
  if (rank == root) {
    step {
      %mine = load %in[0]
      store %mine, %out[0]
      for %k = 1 to size { send %mine to (root + %k) }
    }
    step {
      for %k = 1 to size {
        %echo = recv from (root + %k) like %out[0]
        send %echo to (root + %k)
      }
    }
  } else {
    step {
      %first = recv from (root) like %out[0]
      send %first to (root)
    }
    step {
      %second = recv from (root)
      store %second, %out[0]
    }
  }
}
