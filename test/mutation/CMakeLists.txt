ccc_add_test(mutation-test
  SOURCES MutationTest.cpp Mutator.cpp Outline.cpp ProxyTest.cpp Trial.cpp
  LIBRARIES ccc-driver ccc-codegen-host ccc-runtime)
target_compile_definitions(mutation-test PRIVATE
                           CCC_SCHEDULES="${PROJECT_SOURCE_DIR}/schedules")
# std::regex is slow to optimise, and the mutator takes no time to run.
set_source_files_properties(Mutator.cpp PROPERTIES COMPILE_OPTIONS -O0
                            SKIP_PRECOMPILE_HEADERS ON)
