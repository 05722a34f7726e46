ccc_add_test(bootstrap-test
  SOURCES BaseTest.cpp DeathTest.cpp IdTest.cpp JoinTest.cpp NodesTest.cpp
          StrangersTest.cpp
  LIBRARIES ccc-bootstrap
  LABELS runtime
)
target_compile_definitions(bootstrap-test PRIVATE
                           CCC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising GoogleTest's macros takes longer than the tests do.
target_compile_options(bootstrap-test PRIVATE -O0)
