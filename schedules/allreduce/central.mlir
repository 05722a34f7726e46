// Central allreduce. Rank 0 adds up all the inputs, in rank order and rounding
// once, so the sums are reproducible. They come back through the first rank of
// each node.
//
// Cost: 1 + log(nodes) hops between nodes; rank 0 receives (size - 1) * n bytes.
// Wins on short messages over nodes of several ranks, if their sums must be
// reproducible: it sends about 2 * size messages in all, not size squared.

sched.import "../broadcast/knomial.mlir"
sched.import "../reduce/linear.mlir"

sched.algorithm @central_allreduce(%in, %out, %radix = 8) allreduce
    requires(%radix >= 2) {
  stages {
    call @linear_reduce(%in, %out, root = 0)
    if (rank(node) == 0) {
      call @knomial_broadcast on rail (%out, %out, root = 0, radix = %radix)
    }
    call @knomial_broadcast on node (%out, %out, root = 0, radix = 8)
  }
}
