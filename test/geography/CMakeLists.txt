ccc_add_test(geography-test LABELS runtime
  SOURCES SurveyTest.cpp LIBRARIES ccc-gpu)
# Its time goes into compiling, not into running.
target_compile_options(geography-test PRIVATE -O0)
