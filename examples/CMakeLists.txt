foreach(name allreduce narrow_wire operators)
  add_executable(example-${name} ${name}.c)
  target_link_libraries(example-${name} PRIVATE ccc-runtime)
  set_target_properties(example-${name} PROPERTIES
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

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
