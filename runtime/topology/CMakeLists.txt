# The static library, where there is one, spares libccc.so a dependency.
find_library(CCC_EXPAT_LIBRARY NAMES libexpat.a expat REQUIRED)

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
  Paths.cpp
  Shipped.cpp
  Speeds.cpp
  Topology.cpp
  Xml.cpp
)
target_include_directories(ccc-topology PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ccc-topology PUBLIC ccc-base PRIVATE ${CCC_EXPAT_LIBRARY})
# A program's own expat must not meet this copy.
target_link_options(ccc-topology INTERFACE LINKER:--exclude-libs,libexpat.a)
