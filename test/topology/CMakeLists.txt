ccc_add_test(topology-test
  SOURCES DetectTest.cpp OverlayTest.cpp ReadTest.cpp
  LIBRARIES ccc-topology ccc-gpu-headers)
target_compile_definitions(topology-test PRIVATE
  CCC_SHARED_TOPOLOGIES="${PROJECT_SOURCE_DIR}/../shared/data/topology")
# Its time goes into compiling, not into running.
target_compile_options(topology-test PRIVATE -O0)

if(CCC_HAS_NVML)
  # Once the test has loaded it, dlopen takes it for NVML.
  add_library(mock-nvml SHARED MockNvml.cpp)
  target_link_libraries(mock-nvml PRIVATE ccc-gpu-headers)
  set_target_properties(mock-nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(topology-test PRIVATE mock-nvml)
endif()
