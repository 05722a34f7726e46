// Hierarchical allgather. Each block travels across its owner's seat of all
// nodes, and then round each node from that seat. Every rank takes the chains in
// the order that they reach it, so in both stages they make up rings.
//
// Cost: nodes - 1 hops between nodes; a block enters each other node once, which
// is the least possible.
// Wins over nodes of several ranks, unless the job and the message are small.

sched.import "../broadcast/chain.mlir"

sched.algorithm @hierarchical_allgather(%in, %out) allgather {
  %here = let rank(across(team, rank(node)))
  stages {
    for %hop = 0 to nodes {
      %from = let %here - %hop
      for %seat = rank(node) to seats(team, %from) by size(node) {
        %block = view %out[seated(team, %from, %seat)]
        call @chain_broadcast on across(team, %seat) (%in, %block, root = %from)
      }
    }
    for %from = 0 to nodes {
      for %first = 0 to seats(team, %from) by size(node) {
        for %k = 0 to size(node) {
          %seat = let (rank(node) - %k) mod size(node)
          if (%first + %seat < seats(team, %from)) {
            %block = view %out[seated(team, %from, %first + %seat)]
            call @chain_broadcast on node (%block, %block, root = %seat)
          }
        }
      }
    }
  }
}
