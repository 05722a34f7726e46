// Compiled with a proof for two ranks only.

sched.import "allreduce/one_shot.mlir"
sched.import "allreduce/ring.mlir"

// Wrong for any other rank count.
sched.algorithm @neighbours_only(%in, %out) allreduce requires(size > 1) {
  step { send %in[0] to (rank + 1) }
  step {
    %got = recv from (rank - 1)
    %sum = reduce final %got, %in[0]
    store %sum, %out[0]
  }
}

// Right for all.
sched.algorithm @sound_barrier() barrier {
  step {
    for %k = 1 to size {
      signal to (rank + %k)
      wait from (rank - %k)
    }
  }
}

// Right for all, but reproducible only for two.
sched.algorithm @pairs_alike(%in, %out) allreduce requires(size > 1) {
  call @ring_allreduce(%in, %out)
}

// Right for all, but it keeps its operands in order only for two.
sched.algorithm @pairs_in_order(%in, %out) allreduce requires(size > 1) {
  if (size == 2) {
    call @one_shot_allreduce(%in, %out)
  } else {
    call @ring_allreduce(%in, %out)
  }
}
