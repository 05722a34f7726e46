ccc_add_test(network-test LABELS runtime
  SOURCES Allocations.cpp ConformanceTest.cpp Harness.cpp PluginTest.cpp
  LIBRARIES ccc-net-plugin ccc-net-tcp ccc-net-verbs)
# Its time goes into compiling, not into running.
target_compile_options(network-test PRIVATE -O0)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_definitions(network-test PRIVATE CCC_TEST_SANITIZED)
endif()

foreach(version 11 12)
  set(plugin nccl-net-loopback${version})
  add_library(${plugin} MODULE Loopback.cpp)
  target_compile_definitions(${plugin} PRIVATE CCC_PLUGIN_VERSION=${version}
                             CCC_PLUGIN_SYMBOL=ncclNetPlugin_v${version})
  target_compile_options(${plugin} PRIVATE -O0)
  set_target_properties(${plugin} PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/test/lib)
  target_compile_definitions(network-test PRIVATE
                             CCC_LOOPBACK_V${version}="$<TARGET_FILE:${plugin}>")
  add_dependencies(network-test ${plugin})

  # Through the C API, between processes. The command checks every result.
  add_test(NAME network-allreduce-${plugin} COMMAND ccc bench allreduce
           --ranks 4 --nodes 2 --transport plugin -e 4M -f 8 -n 2 -w 0)
  set_tests_properties(network-allreduce-${plugin} PROPERTIES
    LABELS runtime TIMEOUT 300
    ENVIRONMENT CCC_NET_PLUGIN=$<TARGET_FILE:${plugin}>)
endforeach()
