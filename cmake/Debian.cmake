# `cpack` in the build folder makes a .deb of each component of Install.cmake.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ccc authors")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL runtime dev)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(same_runtime "ccc-runtime (= ${PROJECT_VERSION})")

set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION
    "The library, the ccc command, and the stand-ins for MPI, NCCL and RCCL.")
# These are loaded if they are there.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS
    "libhwloc15, libibverbs1, ibverbs-providers, libpmix2")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS "ccc-compiler, ccc-dev, libz3-4")
file(CONFIGURE OUTPUT triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)

set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_DESCRIPTION
    "The C header, the CMake package and the pkg-config file.")
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS ${same_runtime})

if(CCC_BUILD_COMPILER)
  list(APPEND CPACK_COMPONENTS_ALL compiler)
  set(CPACK_DEBIAN_COMPILER_DESCRIPTION
      "The compiler behind ccc check and ccc compile.")
  set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS ${same_runtime})
endif()

include(CPack)
