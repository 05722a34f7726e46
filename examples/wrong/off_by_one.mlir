// Wrong on purpose: a ring allreduce that adds the chunk next to the one it
// should. `ccc draw` shows how that chunk reaches the output.

sched.algorithm @off_by_one(%in, %out) allreduce chunks(size) requires(size > 1) {
  step { send %in[rank - 1] to (rank + 1) }
  for %k = 2 to size {
    step {
      %got = recv from (rank - 1)
      %sum = reduce %got, %in[rank - %k + 1]
      send %sum to (rank + 1)
    }
  }
  step {
    %got = recv from (rank - 1)
    %sum = reduce final %got, %in[rank]
    store %sum, %out[rank]
    send %sum to (rank + 1)
  }
  for %k = 1 to size {
    step {
      %got = recv from (rank - 1)
      store %got, %out[rank - %k]
      if (%k < size - 1) { send %got to (rank + 1) }
    }
  }
}
