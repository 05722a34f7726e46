# Only the command links it.
add_library(ccc-simulator STATIC
  LowerBound.cpp
  Player.cpp
  Script.cpp
  Simulator.cpp
)
target_link_libraries(ccc-simulator PUBLIC ccc-model)
