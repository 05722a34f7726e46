// Sliding window allreduce. As in the two-shot one, each rank adds up one chunk
// and hands the sum to every other, but it deals with %window peers at a time.
//
// Cost: 2 * (size - 1) / %window hops; each rank sends 2 * (size - 1) / size * n
// bytes.
// Wins on long messages over a network in which all pairs are equally close: it
// has a fraction of a ring's hops, and its buffers do not grow with the ranks.

sched.import "../allgather/linear.mlir"

sched.algorithm @sliding_window_allreduce(%in, %out, %window = 4) allreduce
    chunks(size) requires(%window >= 1) {
  for %first = 1 to max(size, 2) by %window {
    %end = let min(%first + %window, size)
    step {
      for %k = %first to %end { send %in[rank + %k] to (rank + %k) }
    }
    step {
      %sum = reduce final where %end == size {
        if (%first == 1) { take %in[rank] } else { take %out[rank] }
        for %k = %first to %end {
          %got = recv from (rank - %k)
          take %got
        }
      }
      store %sum, %out[rank]
    }
  }
  call @linear_allgather(%out[rank], %out, window = %window)
}
