// Alltoall with aggregation by node. All that a node has for one rank is packed
// into a parcel at that rank's seat, and crosses the network as one message. In
// round %k, the two nodes that add up to %k swap parcels, so this works in place.
//
// Cost: one hop between nodes, where a block crosses once and a rank receives
// nodes - 1 messages.
// Wins on short blocks over nodes of many ranks.

sched.algorithm @by_node_alltoall(%in, %out) alltoall {
  %here = let rank(across(team, rank(node)))
  lane @pack { after @post previous }
  for %k = 0 to nodes {
    %there = let (%k - %here) mod nodes
    %seats = let seats(team, %there)
    %arrivals = view %out[seated(team, %there, %seat) for %seat = 0 to %seats]
    for %first = 0 to %seats by size(node) {
      %packs = let %first + rank(node) < %seats
      %owner = let seated(team, %there, %first + rank(node))
      %parcel = scratch like %in[%owner for %seat = 0 to size(node)]
      lane @pack {
        step {
          for %seat = 0 to size(node) {
            if (%seat ne rank(node) and %first + %seat < %seats) {
              send %in[seated(team, %there, %first + %seat)] to (%seat) on node
            }
            if (%seat ne rank(node) and %packs) {
              %got = recv from (%seat) on node
              store %got, %parcel[%seat]
            }
          }
          if (%packs) { store %in[%owner], %parcel[rank(node)] }
        }
      }
      lane @post {
        after @pack
        if (%there == %here) {
          step { store %parcel[*], %arrivals[*] }
        } else if (%packs) {
          step { send %parcel[*] to (%owner) }
        }
      }
    }
    lane @unpack {
      after @pack
      if (%there ne %here) {
        step {
          %got = recv from (seated(team, %there, rank(node))) port @post
          store %got, %arrivals[*]
        }
      }
    }
  }
}
