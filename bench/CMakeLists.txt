# The programs that scripts/compare runs. It builds this folder on its own, once
# for each MPI.
cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(ccc-bench LANGUAGES C)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

# The floor is the best that this very machine can do.
add_compile_options(-march=native)
add_executable(floor floor.c)

find_package(MPI 3.0 COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(mpi_latency mpi_latency.c)
  target_link_libraries(mpi_latency PRIVATE MPI::MPI_C)
endif()
