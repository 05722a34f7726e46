add_library(ccc-net-plugin STATIC
  Comm.cpp
  Context.cpp
  Frames.cpp
  Plugin.cpp
  PluginConnection.cpp
  Registry.cpp
  Rendezvous.cpp
  Retirement.cpp
  Setup.cpp
  Tether.cpp
)
target_link_libraries(ccc-net-plugin PUBLIC ccc-socket PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(ccc-net-plugin PRIVATE ccc-topology)
