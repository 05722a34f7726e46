// Schedules that give the inlining and chunking passes something to do.

sched.import "allgather/ring.mlir"
sched.import "reduce_scatter/ring.mlir"

sched.algorithm @composed_allreduce(%in, %out) allreduce {
  %mine = shard %out over team
  call @ring_reduce_scatter(%in, %mine)
  call @ring_allgather(%mine, %out)
}

// Its messages have sixteen chunks, as Bruck's alltoall has on 32 ranks.
sched.algorithm @wide_allreduce(%in, %out) allreduce chunks(16) requires(size == 2) {
  step { send %in[*] to (rank + 1) }
  step {
    %got = recv from (rank + 1)
    %sum = reduce final %got, %in[*]
    store %sum, %out[*]
  }
}
