# What the drivers' tests load as a module.
add_library(emulator-test-kernels MODULE Kernels.cpp)
target_compile_options(emulator-test-kernels PRIVATE -fno-sanitize=address)
set_target_properties(emulator-test-kernels PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

ccc_add_test(emulator-test SOURCES EngineTest.cpp
             LIBRARIES ccc-emulator ccc-gpu-headers ${CMAKE_DL_LIBS})
target_compile_options(emulator-test PRIVATE -O1)
target_compile_definitions(emulator-test PRIVATE
  CCC_TEST_KERNELS="$<TARGET_FILE:emulator-test-kernels>"
  CCC_TEST_DRIVERS="${PROJECT_BINARY_DIR}/lib/ccc/emulator/")
add_dependencies(emulator-test emulator-test-kernels)
if(CCC_HAS_CUDA)
  target_sources(emulator-test PRIVATE CudaTest.cpp CudaStreamsTest.cpp)
  add_dependencies(emulator-test ccc-emulated-cuda)
endif()
if(CCC_HAS_HIP)
  target_sources(emulator-test PRIVATE HipTest.cpp)
  add_dependencies(emulator-test ccc-emulated-hip)
endif()
