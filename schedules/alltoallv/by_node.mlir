// Alltoallv with aggregation by node. All that a node has for one rank crosses
// the network as one message, after one that has the blocks' lengths.
//
// Cost: one hop between nodes for the lengths and one for the blocks; in each, a
// rank receives nodes - 1 messages.
// Wins when all blocks are known to be short, over nodes of many ranks.

sched.import "../alltoall/by_node.mlir"

sched.algorithm @by_node_alltoallv(%in, %out) alltoallv {
  forward
  call @by_node_alltoall(%in, %out)
}
