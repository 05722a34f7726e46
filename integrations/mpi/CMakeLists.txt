# libccc-mpi.so, and beside it ccc/libccc-mpi-ABI.so for each MPI that is found.
# This folder also builds on its own, for any MPI, against a finished build of
# ccc:
#
#   cmake -S integrations/mpi -B build-mpich -DMPI_C_COMPILER=mpicc.mpich
cmake_minimum_required(VERSION 3.25)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
  project(ccc-mpi LANGUAGES C CXX)
  cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
  include(${root}/cmake/Toolchain.cmake)
  include_directories(${root})
  find_library(CCC_LIBRARY ccc HINTS ${root}/build/lib REQUIRED)
  add_library(ccc-runtime SHARED IMPORTED)
  set_target_properties(ccc-runtime PROPERTIES IMPORTED_LOCATION ${CCC_LIBRARY})
  find_package(MPI 3.0 REQUIRED COMPONENTS C)
else()
  find_package(MPI 3.0 COMPONENTS C)
  if(NOT MPI_C_FOUND)
    message(STATUS "No MPI was found, so libccc-mpi.so is left out")
    return()
  endif()
  set(CCC_OTHER_MPI_COMPILERS "mpicc.openmpi;mpicc.mpich" CACHE STRING
      "The mpicc of other MPIs that libccc-mpi.so is to serve, if they exist")
endif()

find_package(Threads REQUIRED)

add_library(ccc-mpi-symbols OBJECT front/Symbols.c)
set_target_properties(ccc-mpi-symbols PROPERTIES C_VISIBILITY_PRESET hidden)

# In C, so that preloading it brings no C++ library into the process ahead of
# the program's own.
add_library(ccc-mpi SHARED front/Entries.c front/Loader.c)
set_target_properties(ccc-mpi PROPERTIES C_VISIBILITY_PRESET hidden
                      UNITY_BUILD OFF)
target_link_libraries(ccc-mpi PRIVATE ccc-mpi-symbols Threads::Threads
                      ${CMAKE_DL_LIBS})

# The name that front/Loader.c gives the ABI of the mpi.h that the options find.
function(ccc_mpi_abi options result)
  file(CONFIGURE OUTPUT abi.c CONTENT [[
#include <mpi.h>
#if defined(MPI_ABI_VERSION) && MPI_ABI_VERSION > 0
ccc_abi=standard
#elif defined(OPEN_MPI)
ccc_abi=openmpi
#elif defined(MPICH)
ccc_abi=mpich
#else
ccc_abi=other
#endif
]])
  execute_process(
    COMMAND ${CMAKE_C_COMPILER} -E ${options} ${CMAKE_CURRENT_BINARY_DIR}/abi.c
    OUTPUT_VARIABLE text RESULT_VARIABLE failed ERROR_QUIET)
  set(${result} "" PARENT_SCOPE)
  if(NOT failed AND text MATCHES "ccc_abi=([a-z]+)")
    set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
  endif()
endfunction()

# Adds the adapter for an MPI, unless its ABI has one. `options` are that MPI's
# -I and -D. ccc-mpi lists the adapters' targets in its property CCC_ADAPTERS.
function(ccc_add_mpi_adapter compiler options)
  ccc_mpi_abi("${options}" abi)
  set(name ccc-mpi-${abi})
  if(NOT abi OR TARGET ${name})
    return()
  endif()
  message(STATUS "libccc-mpi.so serves the ABI `${abi}`, of ${compiler}")
  add_library(${name} MODULE
    Buffer.cpp
    Communicator.cpp
    Datatype.cpp
    Fortran.cpp
    Interposer.cpp
    LargeCounts.cpp
    Movements.cpp
    Nodes.cpp
    Numbers.cpp
    Reductions.cpp
    Registry.cpp
    Report.cpp
    Staging.cpp
  )
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ccc
    UNITY_BUILD ON
    UNITY_BUILD_BATCH_SIZE 0
    CCC_MPI_COMPILER "${compiler}")
  foreach(option IN LISTS options)
    if(option MATCHES "^-I(.+)")
      target_include_directories(${name} SYSTEM PRIVATE ${CMAKE_MATCH_1})
      set_property(TARGET ${name} APPEND PROPERTY CCC_MPI_INCLUDES
                   ${CMAKE_MATCH_1})
    else()
      target_compile_definitions(${name} PRIVATE ${option})
    endif()
  endforeach()
  target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  # It links no MPI: the program has brought its own.
  target_link_libraries(${name} PRIVATE ccc-mpi-symbols ccc-runtime
                        ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions)
  add_dependencies(ccc-mpi ${name})
  set_property(TARGET ccc-mpi APPEND PROPERTY CCC_ADAPTERS ${name})
endfunction()

list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
list(TRANSFORM MPI_C_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE definitions)
set(options ${includes} ${definitions})
ccc_add_mpi_adapter("${MPI_C_COMPILER}" "${options}")

foreach(compiler IN LISTS CCC_OTHER_MPI_COMPILERS)
  execute_process(COMMAND ${compiler} -show OUTPUT_VARIABLE command
                  RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    separate_arguments(options UNIX_COMMAND "${command}")
    list(FILTER options INCLUDE REGEX "^-[ID].")
    ccc_add_mpi_adapter(${compiler} "${options}")
  endif()
endforeach()
