add_library(ccc-topology STATIC
  Cluster.cpp
  Paths.cpp
  Topology.cpp
)
target_link_libraries(ccc-topology PUBLIC ccc-base)
