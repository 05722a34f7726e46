ccc_add_test(ccc-bundle-test
  SOURCES BundleReportTest.cpp BundleTest.cpp CostTest.cpp FilesTest.cpp
          HierarchyTest.cpp WindowTest.cpp
  LIBRARIES ccc-builtin-bundle ccc-bundle-report ccc-format
            nlohmann_json::nlohmann_json)
target_compile_definitions(ccc-bundle-test PRIVATE
  CCC_VERSION_1_BUNDLE="${CMAKE_CURRENT_SOURCE_DIR}/version1.cccb")
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # Their time goes into the tests' own models. fuzz-bytecode runs the schedules.
  set_tests_properties(ccc-bundle-test PROPERTIES ENVIRONMENT
                       "GTEST_FILTER=-Window.*:Textbook.*")
endif()
