ccc_add_test(ccc-bundle-test SOURCES BundleTest.cpp FilesTest.cpp
             LIBRARIES ccc-format)
target_compile_definitions(ccc-bundle-test PRIVATE
  CCC_VERSION_1_BUNDLE="${CMAKE_CURRENT_SOURCE_DIR}/version1.cccb")
