# These tests fork, set limits, count allocations and keep deadlines, none of
# which goes with a sanitizer.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

ccc_add_test(robustness-test LABELS runtime
  SOURCES DoctorTest.cpp Fabric.cpp HostileHostTest.cpp LeaksTest.cpp
          LossTest.cpp ResultsTest.cpp TraceTest.cpp
  LIBRARIES runtime-fixture gpu-workspace nlohmann_json::nlohmann_json)
target_compile_options(robustness-test PRIVATE -O0)
target_compile_definitions(robustness-test PRIVATE
                           CCC_COMMAND="$<TARGET_FILE:ccc>")
add_dependencies(robustness-test ccc)
if(TARGET ccc-emulated-cuda)
  add_dependencies(robustness-test ccc-emulated-cuda)
  target_compile_definitions(robustness-test PRIVATE CCC_HAS_EMULATOR)
endif()
