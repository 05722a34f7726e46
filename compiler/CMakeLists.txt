if(CCC_CONDA_PREFIX)
  # scripts/setup takes MLIR's archives, without the library that its CMake
  # package wants. lld reads them in any order.
  find_package(LLVM REQUIRED CONFIG)
  set(MLIR_INCLUDE_DIRS ${CCC_CONDA_PREFIX}/include)
  file(GLOB mlir_libraries ${CCC_CONDA_PREFIX}/lib/libMLIR*.a)
else()
  find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
  # Only the shared libraries: a component target is a second, static copy.
  set(mlir_libraries MLIR)
endif()
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "The compiler needs MLIR 22, but ${LLVM_DIR} has "
          "${LLVM_PACKAGE_VERSION}. Set MLIR_DIR, or CCC_BUILD_COMPILER=OFF.")
endif()
find_package(LLD REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/lld)

add_library(ccc-llvm INTERFACE)
target_include_directories(ccc-llvm SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${LLD_INCLUDE_DIRS})
target_link_libraries(ccc-llvm INTERFACE ${mlir_libraries} LLVM lldELF
                      lldCommon)

add_library(ccc-codegen-host STATIC
  codegen/movers/Arithmetic.cpp
  codegen/movers/HostMemory.cpp
  codegen/movers/HostMovers.cpp
  codegen/targets/Backend.cpp
  codegen/targets/Host.cpp
  codegen/targets/Linker.cpp
  codegen/targets/Lowering.cpp
  codegen/movers/Elementary.cpp
  codegen/movers/FormulaCode.cpp
  codegen/movers/HostConverters.cpp
)
target_link_libraries(ccc-codegen-host PUBLIC ccc-format
                      PRIVATE ccc-llvm Threads::Threads)

add_library(ccc-codegen-gpu STATIC
  codegen/targets/AmdReleases.cpp
  codegen/targets/Gpu.cpp
  codegen/targets/Ptxas.cpp
)
target_link_libraries(ccc-codegen-gpu PUBLIC ccc-format
                      PRIVATE ccc-codegen-host ccc-codegen-kernels ccc-llvm
                              Threads::Threads)

include(${PROJECT_SOURCE_DIR}/cmake/Mlir.cmake)
ccc_use_codegen_header(ccc-codegen-host)
ccc_use_codegen_header(ccc-codegen-gpu)
add_subdirectory(dialect)
add_subdirectory(passes)
add_subdirectory(codegen/kernels)
add_subdirectory(codegen/planner)
add_subdirectory(driver)
