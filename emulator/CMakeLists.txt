add_library(ccc-emulator STATIC engine/Block.cpp engine/Engine.cpp
            engine/Fiber.cpp)
target_link_libraries(ccc-emulator PUBLIC tl::expected Threads::Threads)
# Every poll of every lane goes through here, and a fiber that ends never
# unwinds its frames.
target_compile_options(ccc-emulator PRIVATE -O2 -fno-sanitize=all)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*thread")
  target_compile_definitions(ccc-emulator PUBLIC CCC_EMULATOR_TSAN)
elseif(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*address")
  target_compile_definitions(ccc-emulator PRIVATE CCC_EMULATOR_ASAN)
endif()

set(driver_options -O1 -fno-sanitize=thread)

add_library(ccc-emulated-core OBJECT
  driver/Code.cpp
  driver/Contexts.cpp
  driver/Graphs.cpp
  driver/Hooks.cpp
  driver/Kernels.cpp
  driver/Knobs.cpp
  driver/Memory.cpp
  driver/Queue.cpp
  driver/Streams.cpp
)
target_link_libraries(ccc-emulated-core PUBLIC ccc-emulator ${CMAKE_DL_LIBS})
target_compile_options(ccc-emulated-core PRIVATE ${driver_options})

function(ccc_add_test_driver target file)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE ccc-emulated-core ccc-gpu-headers)
  target_compile_options(${target} PRIVATE ${driver_options})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  # It has no soname, so that dlopen never takes it for the real driver.
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ccc/emulator
    LINK_DEPENDS ${exports})
  # Its threads outlive a dlclose, and its calls must never reach a real driver.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports}
                      LINKER:-z,nodelete LINKER:-Bsymbolic)
endfunction()

if(CCC_HAS_CUDA)
  ccc_add_test_driver(ccc-emulated-cuda libcuda.so.1 vendors/Cuda.cpp
                      $<$<BOOL:${CCC_HAS_NVML}>:vendors/Nvml.cpp>)
endif()
if(CCC_HAS_HIP)
  ccc_add_test_driver(ccc-emulated-hip libamdhip64.so vendors/Hip.cpp)
endif()
