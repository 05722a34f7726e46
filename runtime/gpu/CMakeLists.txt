add_library(ccc-gpu STATIC
  DeviceLinks.cpp
  Encoder.cpp
  Endpoint.cpp
  Fabric.cpp
  Facts.cpp
  Holdings.cpp
  Launcher.cpp
  Registry.cpp
  Tables.cpp
)
target_link_libraries(ccc-gpu PUBLIC ccc-catalog ccc-device ccc-engine)
