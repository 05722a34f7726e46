find_program(CCC_LIT lit HINTS /usr/lib/llvm-22/bin REQUIRED)
find_program(CCC_FILECHECK FileCheck HINTS /usr/lib/llvm-22/bin REQUIRED)
cmake_path(GET CCC_FILECHECK PARENT_PATH llvm_tools)

add_test(NAME lit COMMAND ${CCC_LIT} -sv ${CMAKE_CURRENT_SOURCE_DIR}
         --param build=${PROJECT_BINARY_DIR} --param llvm_tools=${llvm_tools})
set_tests_properties(lit PROPERTIES TIMEOUT 900)
