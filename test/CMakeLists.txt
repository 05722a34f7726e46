find_package(GTest REQUIRED)

# A GoogleTest program, run by ctest as one test.
function(ccc_add_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES;LABELS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock
                        GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/test/bin)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 LABELS "${ARG_LABELS}")
endfunction()

add_subdirectory(format)
if(CCC_BUILD_COMPILER)
  add_subdirectory(codegen)
endif()
add_subdirectory(bootstrap)
add_subdirectory(engine)
add_subdirectory(launcher)
if(CCC_BUILD_COMPILER)
  add_subdirectory(command)
  add_subdirectory(mpi)
  add_subdirectory(mutation)
  add_subdirectory(lit)
endif()
add_subdirectory(runtime)
