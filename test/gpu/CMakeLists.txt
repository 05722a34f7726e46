# The conformance suite. It reaches the runtime only through libccc.so.

if(CCC_BUILD_COMPILER)
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/user.cccb)
  set(sources ${PROJECT_SOURCE_DIR}/test/runtime/schedules/custom.mlir
      ${CMAKE_CURRENT_SOURCE_DIR}/schedules/unusual.mlir
      ${PROJECT_SOURCE_DIR}/examples/recursive_doubling.mlir)
  add_custom_command(
    OUTPUT ${bundle}
    COMMAND ccc-compiler compile ${sources} -o ${bundle} --ranks 1-4
            --target host
    # They import built-in schedules.
    DEPENDS ccc-compiler ${sources} ${CCC_BUILTIN_BUNDLE}
    VERBATIM)
  add_custom_target(gpu-test-bundle DEPENDS ${bundle})
else()
  # It is in the build folder that the built-in bundle comes from.
  cmake_path(SET bundle NORMALIZE
             ${CCC_BUILTIN_BUNDLE}/../../../test/gpu/user.cccb)
  add_custom_target(gpu-test-bundle)
endif()

add_library(gpu-workspace STATIC GpuWorkspace.cpp)
target_link_libraries(gpu-workspace PUBLIC ccc-device)
target_compile_options(gpu-workspace PRIVATE -O0)

add_executable(gpu-test CollectivesTest.cpp FailuresTest.cpp ForwardingTest.cpp
               Gpu.cpp NodesTest.cpp OperatorsTest.cpp PeersTest.cpp
               ReproducibleTest.cpp RequestsTest.cpp RoutesTest.cpp
               SchedulesTest.cpp StreamsTest.cpp OwnOperatorsTest.cpp)
target_link_libraries(gpu-test PRIVATE operator-checks gpu-workspace
                      ccc-builtin-bundle)
target_compile_definitions(gpu-test PRIVATE CCC_USER_BUNDLE="${bundle}"
  CCC_LOOPBACK_PLUGIN="$<TARGET_FILE:nccl-net-loopback12>")
# Its own time goes into compiling, not into running.
target_compile_options(gpu-test PRIVATE -O0)
set_target_properties(gpu-test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                      ${PROJECT_BINARY_DIR}/test/bin)
add_dependencies(gpu-test gpu-test-bundle nccl-net-loopback12)

set(devices cuda hip)
if(TARGET ccc-emulated-cuda)
  add_dependencies(gpu-test ccc-emulated-cuda)
  list(APPEND devices emulator)
endif()
if(TARGET ccc-emulated-hip)
  add_dependencies(gpu-test ccc-emulated-hip)
  list(APPEND devices emulator-hip)
endif()
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set(quick CCC_TEST_QUICK=1)
endif()

function(add_gpu_test name device filter)
  add_test(NAME ${name} COMMAND gpu-test --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES LABELS gpu TIMEOUT 900
    SKIP_RETURN_CODE 77
    ENVIRONMENT "CCC_TEST_DEVICE=${device};${quick};${ARGN}")
endfunction()

# These run again across nodes: of one rank, and of two.
string(JOIN : apart Streams.* Transfers.* Groups.* Graphs.* EmptyCalls.*
       Requests.* Split.* Failure.Mismatched* Failure.AReceive*
       Failure.ATimeout Failure.APeer* Failure.AHost*)
string(JOIN : paired Transfers.* Groups.AreOne* Graphs.Capture* Barrier.*
       Flags.* Unforced.CallsFollow* Registration.* Failure.AnAbort*
       Processes.NameAPeer*)
foreach(device IN LISTS devices)
  set(filter *)
  if(quick AND device STREQUAL "emulator")
    set(filter -*/*)
  elseif(quick AND device STREQUAL "emulator-hip")
    # The vendors differ only around streams, graphs and peers.
    set(filter Streams.*:Graphs.*:Peers.*)
  endif()
  add_gpu_test(gpu-${device} ${device} ${filter})
  # The proxy differs between the vendors only in how a replay reaches it.
  if(device STREQUAL "emulator-hip")
    add_gpu_test(gpu-${device}-apart ${device} Graphs.* CCC_TEST_RANKS_IN_NODE=1)
    continue()
  endif()
  add_gpu_test(gpu-${device}-apart ${device} ${apart} CCC_TEST_RANKS_IN_NODE=1)
  add_gpu_test(gpu-${device}-paired ${device} ${paired} CCC_TEST_RANKS_IN_NODE=2)
endforeach()

if(quick AND TARGET ccc-emulated-cuda)
  # The cases with a parameter sweep over schedules, protocols and rank counts.
  add_gpu_test(gpu-emulator-sweeps emulator */*)
  ccc_take_shares(5 gpu-emulator-sweeps)
  ccc_take_shares(3 gpu-emulator-apart gpu-emulator-paired)
  # Each of the others runs under one of the two sanitizers.
  ccc_take_shares(2 gpu-emulator)
endif()

if(CCC_BUILD_COMPILER AND CCC_HAS_CUDA AND CCC_HAS_HIP)
  add_library(nccl-shim MODULE NcclShim.c)
  target_link_libraries(nccl-shim PRIVATE ccc-runtime)
  set_target_properties(nccl-shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/test/lib)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME gpu-tools COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/test_tools.py --verbose)
  set(variables BUILD=${PROJECT_BINARY_DIR} NCCL_SHIM=$<TARGET_FILE:nccl-shim>
      FAULTY_ALLREDUCE=$<TARGET_FILE:faulty-allreduce>)
  set_tests_properties(gpu-tools PROPERTIES LABELS gpu TIMEOUT 900
                       ENVIRONMENT "${variables}")
endif()
