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

# No test may read the developer's own settings file. ctest runs this script,
# and so hands the variable to them all.
set(no_settings_file ${CMAKE_CURRENT_BINARY_DIR}/NoSettingsFile.cmake)
file(WRITE ${no_settings_file} "set(ENV{CCC_CONFIG_FILE} /dev/null)\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${no_settings_file})

# These have no threads.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  add_subdirectory(format)
  add_subdirectory(topology)
  add_subdirectory(routing)
  add_subdirectory(model)
endif()
if(CCC_BUILD_COMPILER)
  add_subdirectory(codegen)
endif()
add_subdirectory(socket)
add_subdirectory(bootstrap)
add_subdirectory(network)
add_subdirectory(emulator)
add_subdirectory(engine)
if(CCC_HAS_CUDA AND CCC_HAS_HIP)
  add_subdirectory(device)
endif()
add_subdirectory(launcher)
if(CCC_BUILD_COMPILER)
  add_subdirectory(command)
  add_subdirectory(mpi)
  add_subdirectory(mutation)
  add_subdirectory(lit)
endif()
add_subdirectory(runtime)
add_subdirectory(gpu)
add_subdirectory(kernels)
add_subdirectory(verbs)
