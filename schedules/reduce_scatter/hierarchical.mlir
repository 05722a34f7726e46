// Hierarchical reduce_scatter: the mirror image of the allgather. Each node adds
// up a block at the seat of its owner, and a chain across that seat of all nodes
// takes it to the owner. One node's blocks travel while the next node's are added
// up.
//
// Cost: nodes - 1 hops between nodes; a block leaves each other node once, which
// is the least possible.
// Wins over nodes of several ranks, unless the job and the message are small.

sched.import "../reduce/chain.mlir"

sched.algorithm @hierarchical_reduce_scatter(%in, %out) reduce_scatter {
  %here = let rank(across(team, rank(node)))
  lane @within { after @between previous }
  for %hop = 1 to nodes + 1 {
    %to = let %here - %hop
    for %first = 0 to seats(team, %to) by size(node) {
      %sum = scratch like %in[seated(team, %to, %first + rank(node))]
      lane @within {
        for %k = 1 to size(node) + 1 {
          %seat = let (rank(node) - %k) mod size(node)
          if (%first + %seat < seats(team, %to)) {
            %block = view %in[seated(team, %to, %first + %seat)]
            call partial @chain_reduce on node (%block, %sum, root = %seat)
          }
        }
      }
      lane @between {
        after @within
        %seat = let %first + rank(node)
        if (%seat < seats(team, %to)) {
          call @chain_reduce on across(team, %seat) (%sum, %out, root = %to)
        }
      }
    }
  }
}
