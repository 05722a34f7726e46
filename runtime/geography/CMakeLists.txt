add_library(ccc-geography STATIC
  Geography.cpp
  Machine.cpp
  MachineCodec.cpp
  Survey.cpp
)
target_link_libraries(ccc-geography PUBLIC ccc-bootstrap ccc-routing)
