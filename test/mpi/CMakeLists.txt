if(NOT TARGET ccc-mpi)
  add_test(NAME mpi COMMAND ${CMAKE_COMMAND} -E echo "Skipped: no MPI was found")
  set_tests_properties(mpi PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
  return()
endif()

find_package(MPI REQUIRED COMPONENTS C)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# A plain MPI program: it meets ccc only when test_interposer.py preloads it.
add_executable(mpi-program
  CollectivesTest.cpp
  CommunicatorsTest.cpp
  DatatypesTest.cpp
  Main.cpp
)
target_compile_definitions(mpi-program PRIVATE OMPI_SKIP_MPICXX
                           MPICH_SKIP_MPICXX)
target_link_libraries(mpi-program PRIVATE MPI::MPI_C GTest::gtest)
set_target_properties(mpi-program PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                      ${PROJECT_BINARY_DIR}/test/bin)
add_dependencies(mpi-program ccc-mpi)

add_test(NAME mpi COMMAND Python3::Interpreter
         ${CMAKE_CURRENT_SOURCE_DIR}/test_interposer.py --verbose)
set_tests_properties(mpi PROPERTIES TIMEOUT 900 ENVIRONMENT
  "MPIEXEC=${MPIEXEC_EXECUTABLE};PROGRAM=$<TARGET_FILE:mpi-program>;INTERPOSER=$<TARGET_FILE:ccc-mpi>")
