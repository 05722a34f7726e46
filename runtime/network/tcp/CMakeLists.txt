add_library(ccc-net-tcp STATIC Tcp.cpp)
target_link_libraries(ccc-net-tcp PUBLIC ccc-socket)
target_link_libraries(ccc-net-tcp PRIVATE ccc-topology)
