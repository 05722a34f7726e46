// Recursive doubling allreduce. In each round a rank swaps its partial sum with
// the rank whose number differs in one bit. Ranks past the largest power of two
// first hand their input to a partner, and at the end get the result from it.
//
// Cost: log2(size) hops, or two more; each rank sends log2(size) * n bytes.

sched.algorithm @doubling_allreduce(%in, %out) allreduce requires(size > 1) {
  %core = let pow(2, log2(size))
  %has_guest = let rank + %core < size

  if (rank >= %core) {
    step { send %in[0] to (rank - %core) }
    step {
      %result = recv from (rank - %core)
      store %result, %out[0]
    }
  } else {
    step {
      %sum = reduce {
        take %in[0]
        if (%has_guest) {
          %got = recv from (rank + %core)
          take %got
        }
      }
      store %sum, %out[0]
      send %sum to (rank xor 1)
    }
    for %bit = 1 to %core / 2 times 2 {
      step {
        %got = recv from (rank xor %bit)
        %sum = reduce %out[0], %got
        store %sum, %out[0]
        send %sum to (rank xor (2 * %bit))
      }
    }
    step {
      %got = recv from (rank xor (%core / 2))
      %sum = reduce final %out[0], %got
      store %sum, %out[0]
      if (%has_guest) { send %sum to (rank + %core) }
    }
  }
}
