add_executable(device-peer Peer.cpp)
target_link_libraries(device-peer PRIVATE ccc-device)

add_library(device-profiler MODULE Profiler.cpp)
target_link_libraries(device-profiler PRIVATE ccc-gpu-headers)
# It is preloaded into programs that have no sanitizer's runtime, too.
target_compile_options(device-profiler PRIVATE -fno-sanitize=all)
target_link_options(device-profiler PRIVATE -fno-sanitize=all)

set_target_properties(device-peer device-profiler PROPERTIES PREFIX ""
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)

ccc_add_test(device-test LABELS runtime
  SOURCES CleaningTest.cpp ConformanceTest.cpp VendorsTest.cpp
  LIBRARIES ccc-builtin-bundle ccc-gpu ccc-gpu-headers)
add_dependencies(device-test device-peer device-profiler ccc-emulated-cuda
                 ccc-emulated-hip)
# Its time goes into compiling, not into running.
target_compile_options(device-test PRIVATE -O0)
