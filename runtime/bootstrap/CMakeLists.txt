add_library(ccc-bootstrap STATIC
  Affinity.cpp
  Board.cpp
  Bulletin.cpp
  Checkup.cpp
  Clinic.cpp
  Directory.cpp
  Exchange.cpp
  Greeting.cpp
  Job.cpp
  Lifeline.cpp
  LocalSocket.cpp
  Meetings.cpp
  Member.cpp
  MemberCheckups.cpp
  Mesh.cpp
  MeshLinks.cpp
  Pacer.cpp
  Pinboard.cpp
  Poller.cpp
  Reception.cpp
  Registrar.cpp
  Rendezvous.cpp
  Root.cpp
  Roots.cpp
  Roster.cpp
  Segment.cpp
  SharedFile.cpp
  Switchboard.cpp
  UniqueId.cpp
  Uplink.cpp
  WaitNotes.cpp
  Watchdog.cpp
)
target_include_directories(ccc-bootstrap SYSTEM PRIVATE ${CCC_SODIUM_HEADERS})
target_link_libraries(ccc-bootstrap PUBLIC ccc-base ccc-socket
                      PRIVATE ${CCC_SODIUM_LIBRARY})
