# libnccl.so.2 and librccl.so.1. They lie in a folder of their own, so that only
# a program that asks for them gets them.

add_library(ccc-nccl-common OBJECT
  Boundary.cpp
  Call.cpp
  CallApi.cpp
  Comm.cpp
  CommApi.cpp
  CreationApi.cpp
  Defaults.cpp
  Group.cpp
  MemoryApi.cpp
  NotOffered.cpp
  Variables.cpp
)
target_link_libraries(ccc-nccl-common PUBLIC ccc-runtime ccc-base)

function(ccc_add_stand_in name version source)
  add_library(ccc-${name} SHARED ${source})
  target_link_libraries(ccc-${name} PRIVATE ccc-nccl-common)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(ccc-${name} PROPERTIES
    OUTPUT_NAME ${name}
    SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ccc
    LINK_DEPENDS ${exports})
  # Threads that end call its destructors, also after a dlclose. Its own calls
  # must never reach the vendor's library, which may be loaded too.
  target_link_options(ccc-${name} PRIVATE LINKER:--version-script=${exports}
                      LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
  # A sanitizer's runtime is linked into the program, not into its libraries.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(ccc-${name} PRIVATE LINKER:-z,defs)
  endif()
endfunction()

ccc_add_stand_in(nccl 2 Nvidia.cpp)
ccc_add_stand_in(rccl 1 Amd.cpp)
