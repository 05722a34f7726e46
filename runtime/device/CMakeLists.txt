add_library(ccc-device STATIC BackEnd.cpp CodeChoice.cpp Device.cpp Library.cpp)
if(CCC_HAS_CUDA)
  target_sources(ccc-device PRIVATE cuda/CudaContext.cpp cuda/CudaDevice.cpp
                 cuda/Nvml.cpp)
endif()
if(CCC_HAS_HIP)
  target_sources(ccc-device PRIVATE hip/HipDevice.cpp)
  # The two vendors' back ends use the same names.
  set_source_files_properties(hip/HipDevice.cpp PROPERTIES
                              SKIP_UNITY_BUILD_INCLUSION ON)
endif()
target_link_libraries(ccc-device PUBLIC ccc-base
                      PRIVATE ccc-gpu-headers ${CMAKE_DL_LIBS})
