# libccc-mpi.so. MPI libraries differ in ABI, so this folder also builds on its
# own, for any MPI, against a finished build of ccc:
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
endif()

add_library(ccc-mpi SHARED
  Buffer.cpp
  Communicator.cpp
  Datatype.cpp
  Interposer.cpp
  Nodes.cpp
  Registry.cpp
)
target_compile_definitions(ccc-mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
# The library is loaded with the program, so its thread-local caches can be read
# without a call.
target_compile_options(ccc-mpi PRIVATE -ftls-model=initial-exec)
target_link_libraries(ccc-mpi PRIVATE ccc-runtime MPI::MPI_C)
