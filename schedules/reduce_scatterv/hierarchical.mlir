// The hierarchical reduce_scatter, with blocks of any lengths.
//
// Cost: nodes - 1 hops between nodes; a block leaves each other node once.
// Wins over nodes of several ranks, unless the job and the message are small.

sched.import "../reduce_scatter/hierarchical.mlir"

sched.algorithm @hierarchical_reduce_scatterv(%in, %out) reduce_scatterv {
  call @hierarchical_reduce_scatter(%in, %out)
}
