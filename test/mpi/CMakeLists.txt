if(NOT TARGET ccc-mpi)
  add_test(NAME mpi COMMAND ${CMAKE_COMMAND} -E echo "Skipped: no MPI was found")
  set_tests_properties(mpi PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

if(CCC_BUILD_COMPILER)
  set(bundle ${PROJECT_BINARY_DIR}/test/runtime/custom.cccb)
else()
  cmake_path(SET bundle NORMALIZE
             ${CCC_BUILTIN_BUNDLE}/../../../test/runtime/custom.cccb)
endif()

# Plain MPI programs: they meet ccc only when test_interposer.py preloads it.
function(ccc_add_mpi_tests adapter)
  string(REPLACE ccc- "" name ${adapter})
  get_target_property(compiler ${adapter} CCC_MPI_COMPILER)
  execute_process(COMMAND ${compiler} -show OUTPUT_VARIABLE command)
  separate_arguments(libraries UNIX_COMMAND "${command}")
  list(FILTER libraries INCLUDE REGEX "^-(L|l|Wl,)")

  add_executable(${name}-program
    CollectivesTest.cpp
    CommunicatorsTest.cpp
    DatatypesTest.cpp
    ErrorsTest.cpp
    ForwardingTest.cpp
    Main.cpp
    RandomCallsTest.cpp
  )
  target_compile_options(${name}-program PRIVATE -O0)
  target_link_libraries(${name}-program PRIVATE GTest::gtest ${CMAKE_DL_LIBS})
  add_executable(${name}-plain Plain.c)
  add_library(${name}-module MODULE Plain.c)
  foreach(target ${name}-program ${name}-plain ${name}-module)
    target_include_directories(${target} SYSTEM PRIVATE
      $<TARGET_PROPERTY:${adapter},CCC_MPI_INCLUDES>)
    target_compile_definitions(${target} PRIVATE
      $<TARGET_PROPERTY:${adapter},COMPILE_DEFINITIONS>)
    target_link_libraries(${target} PRIVATE ${libraries})
    set_target_properties(${target} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
  endforeach()

  set(environment
    MPICC=${compiler}
    PROGRAM=$<TARGET_FILE:${name}-program>
    PLAIN=$<TARGET_FILE:${name}-plain>
    MODULE=$<TARGET_FILE:${name}-module>
    INTERPOSER=$<TARGET_FILE:ccc-mpi>
    ADAPTER=$<TARGET_FILE:${adapter}>
    BUNDLE=${bundle})
  add_test(NAME ${name} COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/test_interposer.py --verbose)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
                       ENVIRONMENT "${environment}")
endfunction()

get_target_property(adapters ccc-mpi CCC_ADAPTERS)
foreach(adapter IN LISTS adapters)
  ccc_add_mpi_tests(${adapter})
endforeach()
