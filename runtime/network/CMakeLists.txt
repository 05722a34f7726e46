add_subdirectory(plugin)
add_subdirectory(tcp)
add_subdirectory(verbs)

add_library(ccc-network STATIC
  Line.cpp
  NetLink.cpp
  Network.cpp
  Pool.cpp
  Transports.cpp
)
target_link_libraries(ccc-network PUBLIC ccc-bootstrap)
target_link_libraries(ccc-network PRIVATE ccc-net-plugin ccc-net-tcp)
target_link_libraries(ccc-network PRIVATE ccc-net-verbs)
