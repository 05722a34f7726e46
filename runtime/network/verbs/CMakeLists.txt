# Only the header: the library is loaded at run time.
find_path(CCC_VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)

add_library(ccc-net-verbs STATIC
  Adapter.cpp
  Api.cpp
  Handshake.cpp
  PageWatch.cpp
  Pinned.cpp
  Queues.cpp
  Rail.cpp
  RegionCache.cpp
  Verbs.cpp
  VerbsConnection.cpp
)
target_include_directories(ccc-net-verbs SYSTEM PUBLIC ${CCC_VERBS_INCLUDE_DIR})
target_link_libraries(ccc-net-verbs PUBLIC ccc-base ccc-socket
                      PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(ccc-net-verbs PRIVATE ccc-topology)
