find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME install COMMAND Python3::Interpreter
         ${CMAKE_CURRENT_SOURCE_DIR}/test_install.py --verbose)
set(variables BUILD=${PROJECT_BINARY_DIR} CC=${CMAKE_C_COMPILER}
    CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND}
    CONDA=${CCC_CONDA_PREFIX} VERSION=${PROJECT_VERSION})
set_tests_properties(install PROPERTIES TIMEOUT 300 ENVIRONMENT "${variables}")
