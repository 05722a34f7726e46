add_executable(example-allreduce allreduce.c)
target_link_libraries(example-allreduce PRIVATE ccc-runtime)
set_target_properties(example-allreduce PROPERTIES
  OUTPUT_NAME allreduce
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The test driver stands in for the link only: the program asks for libcuda.so.1,
# so it runs on the real driver unless LD_LIBRARY_PATH says otherwise.
if(TARGET ccc-emulated-cuda AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_executable(example-streams streams.c)
  target_link_libraries(example-streams PRIVATE ccc-runtime ccc-gpu-headers
                        -l:libcuda.so.1)
  target_link_options(example-streams PRIVATE
                      -L$<TARGET_FILE_DIR:ccc-emulated-cuda>)
  add_dependencies(example-streams ccc-emulated-cuda)
  set_target_properties(example-streams PROPERTIES
    OUTPUT_NAME streams
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
