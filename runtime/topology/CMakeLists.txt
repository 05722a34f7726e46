# The static library, where there is one, spares libccc.so a dependency.
find_library(CCC_EXPAT_LIBRARY NAMES libexpat.a expat REQUIRED)
# hwloc itself is loaded when it is needed.
find_path(CCC_HWLOC_INCLUDE_DIR hwloc.h REQUIRED)

set(shipped "")
foreach(node dgx-1 dgx-a100 dgx-h100 mi250x mi300x)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               nodes/${node}.xml)
  file(READ nodes/${node}.xml text)
  string(APPEND shipped "{\"${node}\", R\"xml(${text})xml\"},\n")
endforeach()
file(CONFIGURE OUTPUT ShippedNodes.inc CONTENT "@shipped@" @ONLY)

add_library(ccc-topology STATIC
  Attributes.cpp
  Cluster.cpp
  Description.cpp
  Detect.cpp
  Paths.cpp
  Shipped.cpp
  Speeds.cpp
  Topology.cpp
  Xml.cpp
  detect/AmdGpus.cpp
  detect/Cpus.cpp
  detect/Nics.cpp
  detect/NvidiaGpus.cpp
  detect/Overlay.cpp
  detect/PciTree.cpp
  detect/Sysfs.cpp
)
target_include_directories(ccc-topology PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(ccc-topology SYSTEM PRIVATE ${CCC_HWLOC_INCLUDE_DIR})
target_link_libraries(ccc-topology PUBLIC ccc-base
                      PRIVATE ccc-device ccc-gpu-headers ${CCC_EXPAT_LIBRARY})
set_target_properties(ccc-topology PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# A program's own expat must not meet this copy.
target_link_options(ccc-topology INTERFACE LINKER:--exclude-libs,libexpat.a)
