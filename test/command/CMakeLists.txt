find_package(Python3 REQUIRED COMPONENTS Interpreter)

ccc_add_test(bench-parts SOURCES BenchPartsTest.cpp ContestTest.cpp
             LIBRARIES ccc-model-commands)

add_library(faulty-allreduce MODULE FaultyAllReduce.cpp)
set_target_properties(faulty-allreduce PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                      ${PROJECT_BINARY_DIR}/test/lib)

add_test(NAME command COMMAND Python3::Interpreter
         ${CMAKE_CURRENT_SOURCE_DIR}/test_command.py --verbose)
set_tests_properties(command PROPERTIES TIMEOUT 900 ENVIRONMENT
  "CCC=$<TARGET_FILE:ccc>;FAULTY_ALLREDUCE=$<TARGET_FILE:faulty-allreduce>")

add_test(NAME compare COMMAND Python3::Interpreter
         ${CMAKE_CURRENT_SOURCE_DIR}/test_compare.py)
set_tests_properties(compare PROPERTIES TIMEOUT 60 ENVIRONMENT
                     "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench")

foreach(name topo model doctor draw plot lsp import synth)
  add_test(NAME ${name}-command COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(${name}-command PROPERTIES TIMEOUT 300 ENVIRONMENT
    "CCC=$<TARGET_FILE:ccc>;FAULTY_ALLREDUCE=$<TARGET_FILE:faulty-allreduce>")
endforeach()

add_test(NAME limits COMMAND Python3::Interpreter
         ${CMAKE_CURRENT_SOURCE_DIR}/test_limits.py)
set_tests_properties(limits PROPERTIES TIMEOUT 300 ENVIRONMENT
  "CCC=$<TARGET_FILE:ccc>;PYTHONPATH=${PROJECT_SOURCE_DIR}/bench")
