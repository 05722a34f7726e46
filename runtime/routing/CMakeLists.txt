add_library(ccc-routing STATIC
  ClusterMap.cpp
  NodeMap.cpp
)
target_link_libraries(ccc-routing PUBLIC ccc-topology)
