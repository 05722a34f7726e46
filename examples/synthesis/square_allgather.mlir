// Synthesised allgather for 4 GPUs on 1 node like square.xml, with each node's ranks on its GPUs in
// order.
//
// Cost: 4 trees of depth 2 or less. The wires allow it 80.0 GB/s, which is 100.00% of the cut bound
// of 80.0 GB/s. Simulated at 16G, it reaches 99.99%. Wins on long messages.
//
// Each chunk is copied down a tree of its own. In 0>(1>2 3), rank 0 is the root, with the children
// 1 and 3, and 2 is the child of 1.
//
// chunk 0: 0>(1 3>2)
// chunk 1: 1>(0 2>3)
// chunk 2: 2>(1>0 3)
// chunk 3: 3>(0>1 2)

sched.algorithm @bandwidth_allgather(%in, %out) allgather chunks(1) keeps_ranks
    requires(size == 4 and nodes == 1) {
  if (rank == 0) {
    lane @hop0 {
      step {
        %c0 = load %in[0]   store %c0, %out[0]   send %c0 to (1) port @hop1
            send %c0 to (3) port @hop1
      }
    }
    lane @hop1 {
      step {
        %c1 = recv from (1)   store %c1, %out[1]
        %c3 = recv from (3)   store %c3, %out[3]   send %c3 to (1) port @hop2
      }
    }
    lane @hop2 {
      step {
        %c2 = recv from (1)   store %c2, %out[2]
      }
    }
  }
  if (rank == 1) {
    lane @hop0 {
      step {
        %c1 = load %in[0]   store %c1, %out[1]   send %c1 to (0) port @hop1
            send %c1 to (2) port @hop1
      }
    }
    lane @hop1 {
      step {
        %c0 = recv from (0)   store %c0, %out[0]
        %c2 = recv from (2)   store %c2, %out[2]   send %c2 to (0) port @hop2
      }
    }
    lane @hop2 {
      step {
        %c3 = recv from (0)   store %c3, %out[3]
      }
    }
  }
  if (rank == 2) {
    lane @hop0 {
      step {
        %c2 = load %in[0]   store %c2, %out[2]   send %c2 to (1) port @hop1
            send %c2 to (3) port @hop1
      }
    }
    lane @hop1 {
      step {
        %c1 = recv from (1)   store %c1, %out[1]   send %c1 to (3) port @hop2
        %c3 = recv from (3)   store %c3, %out[3]
      }
    }
    lane @hop2 {
      step {
        %c0 = recv from (3)   store %c0, %out[0]
      }
    }
  }
  if (rank == 3) {
    lane @hop0 {
      step {
        %c3 = load %in[0]   store %c3, %out[3]   send %c3 to (0) port @hop1
            send %c3 to (2) port @hop1
      }
    }
    lane @hop1 {
      step {
        %c0 = recv from (0)   store %c0, %out[0]   send %c0 to (2) port @hop2
        %c2 = recv from (2)   store %c2, %out[2]
      }
    }
    lane @hop2 {
      step {
        %c1 = recv from (2)   store %c1, %out[1]
      }
    }
  }
}
