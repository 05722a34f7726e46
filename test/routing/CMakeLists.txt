ccc_add_test(routing-test
  SOURCES AcrossNodesTest.cpp BoundsTest.cpp Checker.cpp MapTest.cpp
          SearchTest.cpp
  LIBRARIES ccc-routing)
target_compile_definitions(routing-test PRIVATE
  CCC_CHANNELS_PAGE="${PROJECT_SOURCE_DIR}/docs/channels.md"
  CCC_SHARED_TOPOLOGIES="${PROJECT_SOURCE_DIR}/../shared/data/topology")
# Its time goes into compiling, not into running.
target_compile_options(routing-test PRIVATE -O0)
