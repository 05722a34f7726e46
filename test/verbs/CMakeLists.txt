ccc_add_test(verbs-parts-test LABELS runtime
  SOURCES PartsTest.cpp LIBRARIES ccc-net-verbs)
# Its time goes into compiling, not into running.
target_compile_options(verbs-parts-test PRIVATE -O0)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  # ThreadSanitizer lets no forked child of a threaded process start a thread.
  set_tests_properties(verbs-parts-test PROPERTIES
                       ENVIRONMENT GTEST_FILTER=-*HeapShrinks)
endif()
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

add_executable(verbs-guest-test JobTest.cpp TransportTest.cpp)
target_link_libraries(verbs-guest-test PRIVATE ccc-net-verbs runtime-fixture
                      GTest::gtest_main)
target_compile_options(verbs-guest-test PRIVATE -O0)
set_target_properties(verbs-guest-test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                      ${PROJECT_BINARY_DIR}/test/bin)

add_test(NAME verbs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})
set_tests_properties(verbs PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
                     PROCESSORS 2)
