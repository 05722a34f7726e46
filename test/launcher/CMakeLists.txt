ccc_add_test(launcher-test SOURCES RunTest.cpp LIBRARIES ccc-launcher)
add_dependencies(launcher-test ccc)
target_compile_definitions(launcher-test PRIVATE
                           CCC_PROGRAM="$<TARGET_FILE:ccc>")
target_compile_options(launcher-test PRIVATE -O0)
