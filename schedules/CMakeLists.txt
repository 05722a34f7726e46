# Selection tries the schedules in this order.
set(schedules
  allreduce/one_shot.mlir
  allreduce/two_shot.mlir
  allreduce/leaders.mlir
  allreduce/hierarchical.mlir
  allreduce/tree.mlir
  allreduce/ring.mlir
  allgather/all_pairs.mlir
  allgather/hierarchical.mlir
  allgather/ring.mlir
  reduce_scatter/all_pairs.mlir
  reduce_scatter/hierarchical.mlir
  reduce_scatter/ring.mlir
  alltoall/all_pairs.mlir
  alltoall/pairwise.mlir
  alltoallv/all_pairs.mlir
  alltoallv/pairwise.mlir
  broadcast/knomial.mlir
  broadcast/hierarchical.mlir
  broadcast/chain.mlir
  reduce/knomial.mlir
  reduce/hierarchical.mlir
  reduce/chain.mlir
  barrier/dissemination.mlir
  gather/linear.mlir
  scatter/linear.mlir
  allgatherv/all_pairs.mlir
  reduce_scatterv/all_pairs.mlir
  gatherv/linear.mlir
  scatterv/linear.mlir
)

# Users' files may import these.
set(share ${PROJECT_BINARY_DIR}/share/ccc)
foreach(file IN LISTS schedules ITEMS trees.mlir)
  configure_file(${file} ${share}/schedules/${file} COPYONLY)
endforeach()

set(CCC_GPU_TARGETS all CACHE STRING
    "The built-in bundle's GPU targets, as for `ccc compile --target`")
string(JOIN , targets host ${CCC_GPU_TARGETS})
set(options)
if(CCC_GPU_TARGETS AND NOT targets STREQUAL "host")
  set(options --target ${targets}
              --straight one_shot_allreduce:2,4,8
              --straight two_shot_allreduce:2,4,8)
endif()

# Relative paths, since the bundle records them.
list(TRANSFORM schedules PREPEND schedules/ OUTPUT_VARIABLE paths)
add_custom_command(
  OUTPUT ${share}/builtin.cccb
  COMMAND ccc-compiler compile ${paths} ${options} -o ${share}/builtin.cccb
  DEPENDS ccc-compiler ${schedules} trees.mlir
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Proving and compiling the built-in schedules"
  VERBATIM)
add_custom_target(ccc-builtin-schedules DEPENDS ${share}/builtin.cccb)
set(CCC_BUILTIN_BUNDLE ${share}/builtin.cccb PARENT_SCOPE)
