cmake_minimum_required(VERSION 3.25)
include(cmake/Compilers.cmake)
project(ccc VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A compiler and a runtime for collective communication")

option(CCC_WERROR "Treat compiler warnings as errors" OFF)
option(CCC_BUILD_TESTS "Build the tests" ON)
option(CCC_BUILD_COMPILER "Build the compiler, which needs MLIR" ON)

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Gpu.cmake)

find_package(nlohmann_json 3.11 REQUIRED)
find_package(tl-expected REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(format)
if(CCC_BUILD_COMPILER)
  add_subdirectory(compiler)
  add_subdirectory(tools/ccc-compiler)
  add_subdirectory(tools/ccc-opt)
  add_subdirectory(schedules)
elseif(NOT CCC_BUILTIN_BUNDLE)
  message(FATAL_ERROR "Without the compiler, set CCC_BUILTIN_BUNDLE to the "
          "share/ccc/builtin.cccb of a build that has it.")
endif()
add_subdirectory(emulator)
add_subdirectory(runtime)
add_subdirectory(tools/ccc)
add_subdirectory(tools/gpu-targets)
add_subdirectory(integrations/mpi)
add_subdirectory(integrations/nccl)
add_subdirectory(integrations/python)
add_subdirectory(bench)
add_subdirectory(examples)

include(cmake/Install.cmake)
if(SKBUILD)
  include(cmake/Wheel.cmake)
else()
  include(cmake/Debian.cmake)
endif()

if(CCC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

# Optimising instrumented code is slow, so only what the tests lean on gets it.
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize" AND CCC_BUILD_TESTS)
  set_property(TARGET ccc-format ccc-engine ccc-transport runtime-fixture
               APPEND PROPERTY COMPILE_OPTIONS -O1)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  include(cmake/Precompile.cmake)
  ccc_share_precompiled_headers()
endif()
