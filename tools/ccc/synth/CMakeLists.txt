add_library(ccc-synthesis STATIC
  Apart.cpp
  Bandwidth.cpp
  Cuts.cpp
  Forest.cpp
  Latency.cpp
  Layout.cpp
  Listing.cpp
  MaxFlow.cpp
  Progress.cpp
  Roots.cpp
  Rounds.cpp
  Solver.cpp
  Switches.cpp
  Symmetry.cpp
  TreePacking.cpp
  Wiring.cpp
)
# More gains the searches little, and doubles the time to build them.
target_compile_options(ccc-synthesis PRIVATE -O1)
set_target_properties(ccc-synthesis PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(ccc-synthesis PUBLIC ccc-routing
                      PRIVATE ccc-launcher ${CMAKE_DL_LIBS})

add_library(ccc-synth-command STATIC Rehearsal.cpp Synthesis.cpp)
target_compile_options(ccc-synth-command PRIVATE -O0)
target_link_libraries(ccc-synth-command PRIVATE ccc-launcher ccc-model-commands
                      ccc-schedule-views ccc-synthesis
                      nlohmann_json::nlohmann_json)
