# These programs are built against NVIDIA's own header: the one that
# scripts/setup fetches, or else the toolkit's.

find_path(CCC_NCCL_INCLUDE_DIR nccl.h PATH_SUFFIXES include
          HINTS ${PROJECT_SOURCE_DIR}/.cache/nccl ENV CUDA_HOME ENV CUDA_PATH
                /usr/local/cuda)
if(CCC_NCCL_INCLUDE_DIR)
  file(STRINGS ${CCC_NCCL_INCLUDE_DIR}/nccl.h version
       REGEX "^#define NCCL_VERSION_CODE ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(NOT CCC_NCCL_INCLUDE_DIR OR version LESS 22809)
  add_test(NAME nccl COMMAND ${CMAKE_COMMAND} -E echo
           "Skipped: no nccl.h of 2.28.9 or later; run scripts/setup --test")
  set_tests_properties(nccl PROPERTIES LABELS nccl
                       SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

# All that nccl.h needs of CUDA's headers, which may be absent.
set(cuda ${CMAKE_CURRENT_BINARY_DIR}/include)
file(CONFIGURE OUTPUT ${cuda}/cuda_fp16.h CONTENT "")
file(CONFIGURE OUTPUT ${cuda}/cuda_runtime.h CONTENT [[
#pragma once
#include <stddef.h>
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
]])

add_library(nccl-tests-common OBJECT Checks.cpp CreationTest.cpp GpuTest.cpp
            HostTest.cpp)
target_include_directories(nccl-tests-common SYSTEM BEFORE PUBLIC ${cuda}
                           ${CCC_NCCL_INCLUDE_DIR})
target_link_libraries(nccl-tests-common PUBLIC runtime-fixture ccc-device)
# Its time goes into compiling, not into running.
target_compile_options(nccl-tests-common PRIVATE -O0)

function(add_stand_in_tests name source driver)
  set(program ${name}-test)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE nccl-tests-common ccc-${name}
                        GTest::gtest_main)
  target_compile_options(${program} PRIVATE -O0)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/test/bin)
  # The libraries take a GPU if there is one.
  set(variables CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1
      NCCL_CONF_FILE=/dev/null NCCL_SOCKET_IFNAME=lo
      "LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/lsan.supp'")
  set(suites Host)
  if(TARGET ${driver})
    add_dependencies(${program} ${driver})
    list(APPEND suites Gpu ForkedGpu)
  endif()
  foreach(suite IN LISTS suites)
    string(TOLOWER ${name}-${suite} test)
    add_test(NAME ${test} COMMAND ${program} --gtest_filter=${suite}*)
    set_tests_properties(${test} PROPERTIES LABELS nccl TIMEOUT 300
                         ENVIRONMENT "${variables}")
    if(NOT suite STREQUAL "Host")
      set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
                   LD_LIBRARY_PATH=$<TARGET_FILE_DIR:${driver}>)
    endif()
  endforeach()
endfunction()

add_stand_in_tests(nccl Nvidia.cpp ccc-emulated-cuda)
add_stand_in_tests(rccl Amd.cpp ccc-emulated-hip)

if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME nccl-loading COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/test_loading.py --verbose)
  set(variables LIBNCCL=$<TARGET_FILE:ccc-nccl> LIBRCCL=$<TARGET_FILE:ccc-rccl>
      NCCL_INCLUDE=${CCC_NCCL_INCLUDE_DIR} CUDA_VISIBLE_DEVICES=-1)
  set_tests_properties(nccl-loading PROPERTIES LABELS nccl TIMEOUT 300
                       ENVIRONMENT "${variables}")
endif()
