add_executable(example-allreduce allreduce.c)
target_link_libraries(example-allreduce PRIVATE ccc-runtime)
set_target_properties(example-allreduce PROPERTIES
  OUTPUT_NAME allreduce
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
