add_library(ccc-gpu-facts STATIC Facts.cpp)
target_link_libraries(ccc-gpu-facts PUBLIC ccc-format)

add_library(ccc-gpu STATIC
  DeviceForwarder.cpp
  DeviceLinks.cpp
  Encoder.cpp
  Endpoint.cpp
  Fabric.cpp
  Gateway.cpp
  Holdings.cpp
  Launcher.cpp
  Reach.cpp
  Registry.cpp
  Tables.cpp
  proxy/Cores.cpp
  proxy/Cursor.cpp
  proxy/Inbox.cpp
  proxy/Parcel.cpp
  proxy/Proxy.cpp
  proxy/Relay.cpp
  proxy/Thread.cpp
)
target_link_libraries(ccc-gpu PUBLIC ccc-gpu-facts ccc-catalog ccc-device ccc-engine
                      ccc-geography ccc-network)
