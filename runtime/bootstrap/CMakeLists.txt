add_library(ccc-bootstrap STATIC
  Affinity.cpp
  Board.cpp
  Directory.cpp
  Exchange.cpp
  Greeting.cpp
  Job.cpp
  Lifeline.cpp
  LocalSocket.cpp
  Member.cpp
  Reception.cpp
  Rendezvous.cpp
  Segment.cpp
  SharedFile.cpp
  UniqueId.cpp
  Watchdog.cpp
)
target_link_libraries(ccc-bootstrap PUBLIC ccc-base)
