add_library(ccc-engine STATIC
  BoundPlan.cpp
  Execution.cpp
  Forwarder.cpp
  LocalLoans.cpp
  Matcher.cpp
  RemoteOperands.cpp
  RowRunner.cpp
  ShortRun.cpp
  Transfers.cpp
  Narrower.cpp
)
target_link_libraries(ccc-engine PUBLIC ccc-transport)
