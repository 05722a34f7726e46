// Linear allgather. Every rank sends its block straight to every other, to
// %window of them at a time.
//
// Cost: (size - 1) / %window hops; each rank sends (size - 1) / size * n bytes.
// Wins on long messages over a network in which all pairs are equally close: it
// forwards nothing, and its buffers do not grow with the ranks.

sched.algorithm @linear_allgather(%in, %out, %window = 4) allgather
    requires(%window >= 1) {
  step { store %in[0], %out[rank] }
  for %first = 1 to size by %window {
    %end = let min(%first + %window, size)
    step {
      %mine = load %in[0]
      for %k = %first to %end { send %mine to (rank + %k) }
    }
    step {
      for %k = %first to %end {
        %got = recv from (rank - %k)
        store %got, %out[rank - %k]
      }
    }
  }
}
