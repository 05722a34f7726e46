// Multi-ring allreduce. Several rings share the buffer, and each visits the ranks
// with a stride of its own: 1, -1, then the next that is coprime with the size,
// either way, and so on. So they use different links while the strides last.
//
// Cost: 2 * (size - 1) hops; each rank sends 2 * (size - 1) / size * n bytes,
// spread over %rings links.
// Wins on long messages where a rank has several links, as in a mesh or a torus.

// The first number from %from on that is coprime with %size, skipping %skip such.
sched.func @coprime(%from, %skip, %size) =
    if gcd(%from, %size) > 1 then @coprime(%from + 1, %skip, %size)
    else if %skip > 0 then @coprime(%from + 1, %skip - 1, %size) else %from

sched.func @ring_stride(%ring, %size) =
    (1 - %ring mod 2 * 2) * @coprime(1, %ring / 2, %size)

sched.algorithm @multi_ring_allreduce(%in, %out, %rings = 2) allreduce
    chunks(%rings * size) requires(size > 1 and %rings >= 1 and %rings <= 16) {
  // A chunk's sum grows for size - 1 hops, and is then delivered.
  for %hop = 0 to 2 * size - 1 {
    step {
      for %ring = 0 to %rings {
        %stride = let @ring_stride(%ring, size)
        %c = let %ring * size + (rank - %hop * %stride) mod size
        %sum = reduce final where %hop == size - 1 {
          if (%hop > 0) {
            %got = recv from (rank - %stride)
            take %got
          }
          if (%hop < size) { take %in[%c] }
        }
        if (%hop >= size - 1) { store %sum, %out[%c] }
        if (%hop < 2 * size - 2) { send %sum to (rank + %stride) }
      }
    }
  }
}
