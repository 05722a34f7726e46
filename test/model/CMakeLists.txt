ccc_add_test(model-test
  SOURCES DeviceMemoryTest.cpp ProfileTest.cpp SelectorTest.cpp
          SimulatorTest.cpp TuningFileTest.cpp
  LIBRARIES ccc-simulator ccc-builtin-bundle)
target_compile_definitions(model-test PRIVATE
  CCC_TUNING_VERSION_1="${CMAKE_CURRENT_SOURCE_DIR}/version1.tuning"
  CCC_SHARED_TOPOLOGIES="${PROJECT_SOURCE_DIR}/../shared/data/topology")
# Its time goes into compiling, not into running.
target_compile_options(model-test PRIVATE -O0)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set_tests_properties(model-test PROPERTIES ENVIRONMENT
    "GTEST_FILTER=TuningFile*:Simulator.*:Selector.*-*ShortCutsChangeLittle")
endif()
