add_library(ccc-frontend OBJECT Frontend.cpp)
target_link_libraries(ccc-frontend PRIVATE ccc-passes ccc-codegen-planner)
ccc_use_dialect_header(ccc-frontend)

add_library(ccc-driver STATIC
  Check.cpp
  Rounds.cpp
  Screening.cpp
  Sources.cpp
  Straight.cpp
  Sweep.cpp
)
target_link_libraries(ccc-driver PUBLIC ccc-format PRIVATE ccc-frontend ccc-llvm)
