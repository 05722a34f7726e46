# These tests reach the runtime only through libccc.so.

set(CCC_TEST_BUNDLES ${CMAKE_CURRENT_BINARY_DIR})
if(CCC_BUILD_COMPILER)
  function(ccc_test_bundle name)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/schedules/${name}.mlir)
    add_custom_command(
      OUTPUT ${name}.cccb
      COMMAND ccc-compiler compile ${source} -o ${name}.cccb ${ARGN}
      # It imports built-in schedules.
      DEPENDS ccc-compiler ${source} ${CCC_BUILTIN_BUNDLE}
      VERBATIM)
  endfunction()
  ccc_test_bundle(custom --ranks 1-4)
  ccc_test_bundle(fragile --ranks 2)
  set(examples ${PROJECT_SOURCE_DIR}/examples/operators.mlir)
  set(others ${CMAKE_CURRENT_SOURCE_DIR}/schedules/operators.mlir)
  add_custom_command(
    OUTPUT operators.cccb
    COMMAND ccc-compiler compile ${examples} ${others} -o operators.cccb
            --target emulator,emulator-tsan,sm_90,gfx942
    DEPENDS ccc-compiler ${examples} ${others}
    VERBATIM)
  add_custom_target(runtime-test-bundles DEPENDS custom.cccb fragile.cccb
                    operators.cccb)
else()
  # They are in the build folder that the built-in bundle comes from.
  cmake_path(SET CCC_TEST_BUNDLES NORMALIZE
             ${CCC_BUILTIN_BUNDLE}/../../../test/runtime)
  add_custom_target(runtime-test-bundles)
endif()

add_library(runtime-fixture STATIC
  CheckedCall.cpp
  Fixture.cpp
  Patterns.cpp
  ../codegen/Reference.cpp
)
target_link_libraries(runtime-fixture PUBLIC ccc-runtime ccc-base GTest::gmock)
target_compile_definitions(runtime-fixture PUBLIC
                           CCC_TEST_BUNDLES="${CCC_TEST_BUNDLES}")
add_dependencies(runtime-fixture runtime-test-bundles)

add_library(operator-checks STATIC OwnOperators.cpp)
target_link_libraries(operator-checks PUBLIC runtime-fixture)
ccc_add_test(runtime-operators-test LABELS runtime SOURCES OwnOperatorsTest.cpp
  LIBRARIES operator-checks ccc-builtin-bundle)
target_compile_options(operator-checks PRIVATE -O0)
target_compile_options(runtime-operators-test PRIVATE -O0)

ccc_add_test(runtime-schedules-test LABELS runtime
  SOURCES NodesTest.cpp RegistrationTest.cpp ReproducibleTest.cpp
          SchedulesTest.cpp
  LIBRARIES runtime-fixture ccc-builtin-bundle ccc-mover-library)
ccc_add_test(runtime-api-test LABELS runtime
  SOURCES ArgumentsTest.cpp BundlesTest.cpp CommunicatorsTest.cpp
          FailuresTest.cpp FromC.c GroupsTest.cpp NonBlockingTest.cpp
          OperatorsTest.cpp PackingTest.cpp RemoteFailuresTest.cpp
          RequestsTest.cpp SplitTest.cpp TaggedTest.cpp TuningTest.cpp
          UnevenTest.cpp
  LIBRARIES runtime-fixture)
# Its time goes into compiling, not into running.
target_compile_options(runtime-api-test PRIVATE -O0)

# Runs some of a program's tests again, with ranks on several nodes.
function(ccc_test_across_nodes program filter)
  foreach(ranks 1 2)
    set(name ${program}-${ranks}-a-node)
    add_test(NAME ${name} COMMAND ${program} --gtest_filter=${filter})
    set_tests_properties(${name} PROPERTIES LABELS runtime TIMEOUT 900
      ENVIRONMENT "CCC_TEST_RANKS_IN_NODE=${ranks};${quick}")
  endforeach()
endfunction()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set(quick CCC_TEST_QUICK=1)
endif()
set(grouped Transfers.*:Groups.*:Requests.*:Tagged.*:Packing.*)
ccc_test_across_nodes(runtime-api-test
  ${grouped}:Mismatch.*:Timeout.*:Leaving.*:Abort.*:Processes.*:Split.*:Subset.*:Refusal.*:Threads.*)

# Unlike TCP, a plugin reaches only the pool, as verbs does.
function(ccc_test_over_plugin program filter)
  add_dependencies(${program} nccl-net-loopback12)
  add_test(NAME ${program}-plugin COMMAND ${program} --gtest_filter=${filter})
  set(variables CCC_TEST_PLUGIN=$<TARGET_FILE:nccl-net-loopback12>
      ${quick} ${ARGN})
  set_tests_properties(${program}-plugin PROPERTIES LABELS runtime TIMEOUT 900
                       ENVIRONMENT "${variables}")
endfunction()
ccc_test_over_plugin(runtime-schedules-test Pool.*:Nodes.*:*LateRank*)
ccc_test_over_plugin(runtime-api-test ${grouped}
                     CCC_TEST_RANKS_IN_NODE=1)

if(quick)
  set_tests_properties(runtime-api-test runtime-operators-test PROPERTIES
                       ENVIRONMENT ${quick})
  ccc_take_shares(3 runtime-api-test-1-a-node runtime-api-test-2-a-node
                  runtime-api-test-plugin)
  # The cases with a parameter sweep over schedules. Five shares give each of
  # the eight representative ones a turn.
  set_tests_properties(runtime-schedules-test PROPERTIES
                       ENVIRONMENT "${quick};GTEST_FILTER=-*/*")
  add_test(NAME runtime-schedules-test-sweeps
           COMMAND runtime-schedules-test --gtest_filter=*/*)
  set_tests_properties(runtime-schedules-test-sweeps PROPERTIES LABELS runtime
                       TIMEOUT 900 ENVIRONMENT ${quick})
  ccc_take_shares(5 runtime-schedules-test-sweeps)
else()
  ccc_add_test(runtime-resources-test LABELS runtime
    SOURCES ResourcesTest.cpp LIBRARIES runtime-fixture)
  ccc_test_across_nodes(runtime-resources-test Allocation.None*)
  add_test(NAME runtime-huge-counts-over-tcp
           COMMAND runtime-resources-test --gtest_filter=HugeCount.*)
  set_tests_properties(runtime-huge-counts-over-tcp PROPERTIES LABELS runtime
                       TIMEOUT 900 ENVIRONMENT CCC_TEST_RANKS_IN_NODE=1)
  set_tests_properties(runtime-resources-test runtime-huge-counts-over-tcp
                       PROPERTIES RESOURCE_LOCK gigabytes)
  add_test(NAME runtime-example
           COMMAND ccc run -n 3 -- $<TARGET_FILE:example-allreduce>)
  set_tests_properties(runtime-example PROPERTIES LABELS runtime TIMEOUT 60
    PASS_REGULAR_EXPRESSION "^3 ranks ran .*: the sums go from 3 to 3000\n$")
  add_test(NAME runtime-example-operators
           COMMAND ccc run -n 3 -- $<TARGET_FILE:example-operators>)
  set_tests_properties(runtime-example-operators PROPERTIES LABELS runtime
    TIMEOUT 60 ENVIRONMENT CCC_BUNDLES=${CCC_TEST_BUNDLES}/operators.cccb
    PASS_REGULAR_EXPRESSION "^rank 1 has the best score, 7\n$")
  add_test(NAME runtime-example-narrow-wire
           COMMAND ccc run -n 3 --nodes 2 -- $<TARGET_FILE:example-narrow_wire>)
  set_tests_properties(runtime-example-narrow-wire PROPERTIES LABELS runtime
    TIMEOUT 60 PASS_REGULAR_EXPRESSION
    "^the greatest is 3.14159 when sent as f32, and 3.14062 as bf16\n$")
endif()

add_executable(exit-handler ExitHandler.c)
target_link_libraries(exit-handler PRIVATE ccc-runtime)
# The C++ driver, so that a sanitizer build links the runtime that libccc needs.
set_target_properties(exit-handler PROPERTIES LINKER_LANGUAGE CXX
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
add_test(NAME runtime-exit-handler
         COMMAND ccc run -n 2 -- $<TARGET_FILE:exit-handler>)
set_tests_properties(runtime-exit-handler PROPERTIES LABELS runtime TIMEOUT 60
  PASS_REGULAR_EXPRESSION "^(at exit: 2, then [^\n]*sendbuff[^\n]*\n)+$")
