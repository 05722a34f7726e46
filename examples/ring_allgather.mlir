sched.algorithm @my_allgather(%in, %out) allgather requires(size > 1) {
  step {
    store %in[0], %out[rank]
    send %in[0] to (rank + 1)
  }
  for %k = 1 to size {
    step {
      %got = recv from (rank - 1)
      store %got, %out[rank - %k]
      if (%k < size - 1) { send %got to (rank + 1) }
    }
  }
}
