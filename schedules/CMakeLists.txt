# Of two that the cost model finds equal, selection takes the earlier.
set(schedules
  allreduce/one_shot.mlir
  allreduce/leaders.mlir
  allreduce/hierarchical.mlir
  allreduce/central.mlir
  allreduce/two_shot.mlir
  allreduce/tree.mlir
  allreduce/double_tree.mlir
  allreduce/ring.mlir
  allreduce/multi_ring.mlir
  allreduce/recursive.mlir
  allreduce/rabenseifner.mlir
  allreduce/sliding_window.mlir

  allgather/all_pairs.mlir
  allgather/sparbit.mlir
  allgather/hierarchical.mlir
  allgather/ring.mlir
  allgather/recursive.mlir
  allgather/bruck.mlir
  allgather/neighbour.mlir
  allgather/linear.mlir

  allgatherv/all_pairs.mlir
  allgatherv/sparbit.mlir
  allgatherv/hierarchical.mlir
  allgatherv/ring.mlir
  allgatherv/recursive.mlir
  allgatherv/bruck.mlir
  allgatherv/neighbour.mlir
  allgatherv/linear.mlir

  reduce_scatter/all_pairs.mlir
  reduce_scatter/sparbit.mlir
  reduce_scatter/hierarchical.mlir
  reduce_scatter/ring.mlir
  reduce_scatter/bidirectional.mlir
  reduce_scatter/recursive.mlir

  reduce_scatterv/all_pairs.mlir
  reduce_scatterv/sparbit.mlir
  reduce_scatterv/hierarchical.mlir
  reduce_scatterv/ring.mlir
  reduce_scatterv/bidirectional.mlir
  reduce_scatterv/recursive.mlir

  alltoall/bruck.mlir
  alltoall/pairwise.mlir
  alltoall/all_pairs.mlir
  alltoall/by_node.mlir

  alltoallv/pairwise.mlir
  alltoallv/all_pairs.mlir
  alltoallv/bruck.mlir
  alltoallv/by_node.mlir
  alltoallv/hybrid.mlir

  broadcast/knomial.mlir
  broadcast/hierarchical.mlir
  broadcast/double_tree.mlir
  broadcast/chain.mlir
  broadcast/scatter_allgather.mlir

  reduce/knomial.mlir
  reduce/hierarchical.mlir
  reduce/double_tree.mlir
  reduce/chain.mlir
  reduce/rabenseifner.mlir
  reduce/linear.mlir
  reduce/spread.mlir

  gather/knomial.mlir
  gather/linear.mlir

  gatherv/linear.mlir
  gatherv/knomial.mlir

  scatter/knomial.mlir
  scatter/linear.mlir

  scatterv/linear.mlir
  scatterv/knomial.mlir

  barrier/two_level.mlir
  barrier/dissemination.mlir
  barrier/fan.mlir
)
set(libraries digits.mlir double_tree.mlir trees.mlir)

# Users' files may import these.
set(share ${PROJECT_BINARY_DIR}/share/ccc)
foreach(file IN LISTS schedules libraries)
  configure_file(${file} ${share}/schedules/${file} COPYONLY)
endforeach()

set(CCC_GPU_TARGETS all CACHE STRING
    "The built-in bundle's GPU targets, as for `ccc compile --target`")
string(JOIN , targets host ${CCC_GPU_TARGETS})
# Every process decodes the proofs, and the library proves other shapes on first
# use. test/lit/compile/catalogue.test runs the default sweep.
set(options --ranks 1-16,32,64)
if(CCC_GPU_TARGETS AND NOT targets STREQUAL "host")
  list(APPEND options --target ${targets}
                      --straight one_shot_allreduce:2,4,8
                      --straight two_shot_allreduce:2,4,8)
endif()

# A given bundle spares making one anew after each change to the compiler.
if(CCC_BUILTIN_BUNDLE)
  add_custom_target(ccc-builtin-schedules)
  return()
endif()

# Relative paths, since the bundle records them.
list(TRANSFORM schedules PREPEND schedules/ OUTPUT_VARIABLE paths)
add_custom_command(
  OUTPUT ${share}/builtin.cccb
  COMMAND ccc-compiler compile ${paths} ${options} -o ${share}/builtin.cccb
  DEPENDS ccc-compiler ${schedules} ${libraries}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Proving and compiling the built-in schedules"
  VERBATIM)
add_custom_target(ccc-builtin-schedules DEPENDS ${share}/builtin.cccb)
set(CCC_BUILTIN_BUNDLE ${share}/builtin.cccb PARENT_SCOPE)
