ccc_add_test(python-driver-test LABELS python SOURCES DriverTest.cpp
             LIBRARIES ccc-python-driver)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()
if(NOT TARGET ccc-python)
  add_test(NAME python COMMAND ${CMAKE_COMMAND} -E echo
           "Skipped: Python's headers were not found")
  set_tests_properties(python PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
  return()
endif()

set(variables PYTHONPATH=${PROJECT_BINARY_DIR}/python
    CCC_TEST_COMMAND=${PROJECT_BINARY_DIR}/bin/ccc)
if(TARGET ccc-emulated-cuda)
  list(APPEND variables CCC_TEST_DRIVER=$<TARGET_FILE:ccc-emulated-cuda>)
endif()
if(CCC_BUILD_COMPILER)
  set(source ${PROJECT_SOURCE_DIR}/examples/ring_allgather.mlir)
  add_custom_command(
    OUTPUT custom.cccb
    COMMAND ccc-compiler compile ${source} -o custom.cccb --ranks 2-3
            --target host
    DEPENDS ccc-compiler ${source}
    VERBATIM)
  add_custom_target(python-test-bundle ALL DEPENDS custom.cccb)
  list(APPEND variables CCC_TEST_BUNDLE=${CMAKE_CURRENT_BINARY_DIR}/custom.cccb
       CCC_TEST_OPERATOR_BUNDLE=${PROJECT_BINARY_DIR}/test/runtime/operators.cccb)
endif()

function(add_python_test name module)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${module} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS python TIMEOUT 900
                       SKIP_RETURN_CODE 77 ENVIRONMENT "${variables}")
endfunction()

add_python_test(python-arrays numpy -m unittest --verbose test_arrays
                test_operators)
add_python_test(python-torch torch -m unittest discover --verbose
                --pattern test_torch_*.py)
add_python_test(python-torch-upstream expecttest upstream.py --lazy --share 1/2)
