add_library(ccc-runtime SHARED
  Arguments.cpp
  Backlog.cpp
  Boundary.cpp
  CallApi.cpp
  CallBoard.cpp
  CallWatch.cpp
  ChangeApi.cpp
  Changes.cpp
  CommApi.cpp
  Communicator.cpp
  DeviceApi.cpp
  DeviceCalls.cpp
  DeviceChoice.cpp
  DevicePlans.cpp
  Diagnosis.cpp
  Explore.cpp
  ExtentChecker.cpp
  Group.cpp
  GroupApi.cpp
  Handle.cpp
  HostMemory.cpp
  HostRegistry.cpp
  Inquirer.cpp
  KernelWatch.cpp
  KindBoard.cpp
  Listings.cpp
  OwnOperators.cpp
  Packer.cpp
  PlanCache.cpp
  PreMulSum.cpp
  Proofs.cpp
  Registration.cpp
  Request.cpp
  Shrink.cpp
  Splitter.cpp
  Trace.cpp
  TraceFile.cpp
)
target_link_libraries(ccc-runtime PRIVATE ccc-catalog ccc-engine ccc-gpu)
target_link_libraries(ccc-runtime PRIVATE ccc-launch ccc-model
                      nlohmann_json::nlohmann_json)
target_include_directories(ccc-runtime INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(ccc-runtime PROPERTIES
  OUTPUT_NAME ccc
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${exports})
# Loaded bundles and exit handlers outlive a dlclose, so the code must too.
target_link_options(ccc-runtime PRIVATE LINKER:--version-script=${exports}
                    LINKER:-z,nodelete)
# A sanitizer's runtime is linked into the program, not into its libraries.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(ccc-runtime PRIVATE LINKER:-z,defs)
endif()
