# CMake lets no folder set the properties of another's tests, but ctest does,
# and it comes here last.
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES
             ${CMAKE_CURRENT_SOURCE_DIR}/Order.cmake)
