// Wrong on purpose: a ring allgather in which every rank receives before it
// sends. `ccc draw` shows the cycle of waits.

sched.algorithm @receive_first(%in, %out) allgather requires(size > 2) {
  step { store %in[0], %out[rank] }
  for %k = 1 to size {
    step {
      %got = recv from (rank - 1)
      store %got, %out[rank - %k]
    }
    step { send %out[rank - %k + 1] to (rank + 1) }
  }
}
