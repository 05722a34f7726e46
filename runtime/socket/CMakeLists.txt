# The archive, where there is one, so that libccc.so needs no further library.
find_library(CCC_SODIUM_LIBRARY NAMES libsodium.a sodium REQUIRED)
find_path(CCC_SODIUM_HEADERS sodium.h REQUIRED)

add_library(ccc-socket STATIC
  Acceptor.cpp
  Address.cpp
  Dialer.cpp
  Digest.cpp
  FramedSocket.cpp
  Handshake.cpp
  Interfaces.cpp
  LinkSpeed.cpp
  NameFilter.cpp
  Stream.cpp
  Watch.cpp
)
target_include_directories(ccc-socket SYSTEM PRIVATE ${CCC_SODIUM_HEADERS})
target_link_libraries(ccc-socket PUBLIC ccc-base PRIVATE ${CCC_SODIUM_LIBRARY})
target_link_options(ccc-socket INTERFACE LINKER:--exclude-libs,libsodium.a)
