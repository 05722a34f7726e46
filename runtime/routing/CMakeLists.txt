add_library(ccc-routing STATIC
  Assignment.cpp
  Bounds.cpp
  ClusterMap.cpp
  Layout.cpp
  NodeMap.cpp
  NodeProblem.cpp
  NodeSearch.cpp
  Packing.cpp
  Rails.cpp
  WireGraph.cpp
)
target_link_libraries(ccc-routing PUBLIC ccc-topology)
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  target_compile_options(ccc-routing PRIVATE -O1)
endif()
