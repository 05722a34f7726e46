ccc_add_test(network-test LABELS runtime
  SOURCES Allocations.cpp ConformanceTest.cpp Harness.cpp
  LIBRARIES ccc-net-tcp)
# Its time goes into compiling, not into running.
target_compile_options(network-test PRIVATE -O0)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_definitions(network-test PRIVATE CCC_TEST_SANITIZED)
endif()
