// The hierarchical allgather, with blocks of any lengths.
//
// Cost: nodes - 1 hops between nodes; a block enters each other node once.
// Wins over nodes of several ranks, unless the job and the message are small.

sched.import "../allgather/hierarchical.mlir"

sched.algorithm @hierarchical_allgatherv(%in, %out) allgatherv {
  call @hierarchical_allgather(%in, %out)
}
