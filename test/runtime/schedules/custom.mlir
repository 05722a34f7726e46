// Right schedules that use what the built-in ones do not. The order matters to
// the tests of selection.

sched.import "allgather/all_pairs.mlir"
sched.import "allgather/ring.mlir"
sched.import "allreduce/one_shot.mlir"
sched.import "allreduce/ring.mlir"
sched.import "allreduce/tree.mlir"
sched.import "reduce_scatter/ring.mlir"

sched.algorithm @guarded(%in, %out) allreduce requires(size > 1) {
  when bytes(%in[0]) <= 2048 {
    call @one_shot_allreduce(%in, %out)
  } else {
    call @ring_allreduce(%in, %out)
  }
}

// In place, it would overwrite its input before reading it.
sched.algorithm @overwriting(%in, %out) allreduce out_of_place
    requires(size == 2) prefer(bytes <= 100) {
  step {
    send %in[0] to (rank + 1)
    %got = recv from (rank - 1)
    store %got, %out[0]
  }
  step {
    %sum = reduce final %out[0], %in[0]
    store %sum, %out[0]
  }
}

// On one node, a rail is one rank.
sched.algorithm @staged(%in, %out) allreduce
    requires(size(node) > 1 and uniform(node)) {
  %mine = shard %out over node
  stages {
    call partial @ring_reduce_scatter on node (%in, %mine)
    call @one_shot_allreduce on rail (%mine, %mine)
    call @ring_allgather on node (%mine, %out)
  }
}

sched.algorithm @grouped(%in, %out, %group = 2) allreduce
    requires(size mod %group == 0) {
  call @tree_allreduce(%in, %out, radix = %group)
}

sched.algorithm @tiny_allgather(%in, %out) allgather prefer(bytes <= 64) {
  call @all_pairs_allgather(%in, %out)
}

// Short blocks and long ones take different links.
sched.algorithm @guarded_alltoallv(%in, %out) alltoallv {
  step {
    store %in[rank], %out[rank]
    for %k = 1 to size {
      when bytes(%in[rank + %k]) <= 512 {
        send %in[rank + %k] to (rank + %k) port @short
      } else {
        send %in[rank + %k] to (rank + %k)
      }
      when bytes(%out[rank - %k]) <= 512 {
        %got = recv from (rank - %k) port @short
        store %got, %out[rank - %k]
      } else {
        %got = recv from (rank - %k)
        store %got, %out[rank - %k]
      }
    }
  }
}
