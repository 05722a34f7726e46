// An allreduce for several nodes, composed from flat schedules. Each node adds
// up its own inputs and leaves a share with each rank; the ranks that hold the
// same share, one on each node, add those up; then each node gathers the result.
//
// Only 1 / size(node) of the data crosses between nodes from each rank.

sched.import "allgather/ring.mlir"
sched.import "allreduce/ring.mlir"
sched.import "reduce_scatter/ring.mlir"

sched.algorithm @by_rail_allreduce(%in, %out) allreduce
    requires(nodes > 1 and uniform(node)) {
  %mine = shard %out over node
  stages {
    call partial @ring_reduce_scatter on node (%in, %mine)
    call @ring_allreduce on rail (%mine, %mine)
    call @ring_allgather on node (%mine, %out)
  }
}
