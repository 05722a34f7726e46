# Parsing the standard library and GoogleTest is much of every file's compile
# time, so targets that are built alike share precompiled headers.

set(CCC_COMMON_HEADERS
  <algorithm> <array> <atomic> <chrono> <functional> <map> <memory> <mutex>
  <optional> <span> <string> <thread> <vector> <tl/expected.hpp>)

function(ccc_list_targets folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    ccc_list_targets(${child} below)
    list(APPEND targets ${below})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

# A target that has only the header, for those that pass the same options.
function(ccc_header_target options with_gtest result)
  string(MD5 key "${options};${with_gtest}")
  string(SUBSTRING ${key} 0 8 key)
  set(name ccc-headers-${key})
  set(${result} ${name} PARENT_SCOPE)
  if(TARGET ${name})
    return()
  endif()
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  set_target_properties(${name} PROPERTIES COMPILE_OPTIONS "${options}"
                        POSITION_INDEPENDENT_CODE OFF)
  target_precompile_headers(${name} PRIVATE ${CCC_COMMON_HEADERS})
  if(with_gtest)
    # As GoogleTest's targets do; its header would define it otherwise.
    target_compile_definitions(${name} PRIVATE GTEST_HAS_PTHREAD=1)
    target_precompile_headers(${name} PRIVATE <gmock/gmock.h>)
  endif()
endfunction()

function(ccc_share_precompiled_headers)
  ccc_list_targets(${PROJECT_SOURCE_DIR} targets)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(sources ${target} SOURCES)
    get_target_property(own ${target} PRECOMPILE_HEADERS)
    get_target_property(reused ${target} PRECOMPILE_HEADERS_REUSE_FROM)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    get_target_property(options ${target} COMPILE_OPTIONS)
    if(type MATCHES "INTERFACE|UTILITY" OR own OR reused
       OR NOT sources MATCHES "\\.cpp" OR sources MATCHES "\\.c(;|$)"
       OR options MATCHES "-fno-sanitize")
      continue()
    endif()
    # An executable would get -fPIE, which the header was not built with.
    list(APPEND options -fPIC "SHELL:-Xclang -fno-pch-timestamp")
    set_target_properties(${target} PROPERTIES COMPILE_OPTIONS "${options}"
                          POSITION_INDEPENDENT_CODE OFF)
    string(REGEX MATCH "GTest|runtime-fixture" with_gtest "${libraries}")
    string(COMPARE NOTEQUAL "${with_gtest}" "" with_gtest)
    ccc_header_target("${options}" ${with_gtest} headers)
    target_precompile_headers(${target} REUSE_FROM ${headers})
  endforeach()
endfunction()
