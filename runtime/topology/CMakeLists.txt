add_library(ccc-topology STATIC
  Paths.cpp
  Topology.cpp
)
target_link_libraries(ccc-topology PUBLIC ccc-base)
