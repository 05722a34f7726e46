add_library(ccc-codegen-kernels STATIC
  Chunks.cpp
  Code.cpp
  Emulated.cpp
  GeneralKernel.cpp
  Gpu.cpp
  Hardware.cpp
  Kernels.cpp
  Links.cpp
  Memory.cpp
  Mover.cpp
  Reducer.cpp
  RowCode.cpp
  Script.cpp
  StraightKernel.cpp
  StraightRows.cpp
  TableOfLengths.cpp
  Watch.cpp
  WidePacks.cpp
)
target_link_libraries(ccc-codegen-kernels PUBLIC ccc-codegen-host
                      PRIVATE ccc-llvm)
ccc_use_codegen_header(ccc-codegen-kernels)
