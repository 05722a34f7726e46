# The programs that scripts/compare runs. It builds this folder on its own, once
# for each MPI.
cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(ccc-bench LANGUAGES C CXX)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/..)
  add_library(ccc-runtime SHARED IMPORTED)
  set_target_properties(ccc-runtime PROPERTIES
    IMPORTED_LOCATION ${root}/build/lib/libccc.so
    INTERFACE_INCLUDE_DIRECTORIES ${root}/runtime/include)
endif()

# The floor is the best that this very machine can do.
add_compile_options(-march=native)
add_executable(floor floor.c)

add_executable(startup startup.c)
target_link_libraries(startup PRIVATE ccc-runtime)

find_package(MPI 3.0 COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(mpi_latency mpi_latency.c)
  target_link_libraries(mpi_latency PRIVATE MPI::MPI_C)
  add_executable(registered_latency mpi_latency.c registered_side.c)
  target_link_libraries(registered_latency PRIVATE MPI::MPI_C ccc-runtime)
endif()

set(ONECCL_ROOT "" CACHE PATH "Where pip has put oneccl-devel, beside Intel MPI")
if(ONECCL_ROOT)
  add_executable(oneccl_latency mpi_latency.c oneccl_side.cpp)
  target_include_directories(oneccl_latency SYSTEM PRIVATE ${ONECCL_ROOT}/include)
  target_link_libraries(oneccl_latency PRIVATE ${ONECCL_ROOT}/lib/libccl.so.1
                        MPI::MPI_C)
elseif(MPI_C_FOUND AND EXISTS ${PROJECT_SOURCE_DIR}/.cache/oneccl/include)
  # Never linked: it gives the linters the file's flags.
  add_library(oneccl_side OBJECT EXCLUDE_FROM_ALL oneccl_side.cpp)
  target_include_directories(oneccl_side SYSTEM PRIVATE
                             ${PROJECT_SOURCE_DIR}/.cache/oneccl/include)
  target_compile_definitions(oneccl_side PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(oneccl_side PRIVATE MPI::MPI_C)
endif()

find_library(GLOO_LIBRARY gloo)
if(GLOO_LIBRARY)
  add_executable(gloo_latency EXCLUDE_FROM_ALL gloo_latency.cpp)
  target_compile_features(gloo_latency PRIVATE cxx_std_20)
  target_link_libraries(gloo_latency PRIVATE ccc-runtime ${GLOO_LIBRARY})
endif()
