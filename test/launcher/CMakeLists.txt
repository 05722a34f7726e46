ccc_add_test(launcher-test SOURCES RunTest.cpp LIBRARIES ccc-launcher ccc-launch)
add_dependencies(launcher-test ccc)
target_compile_definitions(launcher-test PRIVATE
                           CCC_PROGRAM="$<TARGET_FILE:ccc>")
target_compile_options(launcher-test PRIVATE -O0)

find_package(Python3 REQUIRED COMPONENTS Interpreter)

function(ccc_add_probe name)
  add_executable(${name} Probe.c)
  target_link_libraries(${name} PRIVATE ccc-runtime ${ARGN})
  # The C++ driver links the sanitizer's runtime, where libccc needs one.
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
endfunction()

ccc_add_probe(launch-probe)
set(environment "PROBE=$<TARGET_FILE:launch-probe>")
# MPI libraries do not run clean under the sanitizers.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  ccc_add_probe(launch-probe-mpi MPI::MPI_C)
  target_compile_definitions(launch-probe-mpi PRIVATE WITH_MPI)
  list(APPEND environment "MPIEXEC=${MPIEXEC_EXECUTABLE}"
       "MPI_PROBE=$<TARGET_FILE:launch-probe-mpi>")
endif()
add_test(NAME launchers COMMAND Python3::Interpreter
         ${CMAKE_CURRENT_SOURCE_DIR}/test_launchers.py --verbose)
set_tests_properties(launchers PROPERTIES TIMEOUT 900
                     ENVIRONMENT "${environment}")
