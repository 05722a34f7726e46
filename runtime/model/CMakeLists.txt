add_library(ccc-model STATIC
  Appraiser.cpp
  Costs.cpp
  CriticalPath.cpp
  Effort.cpp
  Estimate.cpp
  Placement.cpp
  Profile.cpp
  Sample.cpp
  Selector.cpp
  Target.cpp
)
# Ranks on different processors must round alike.
target_compile_options(ccc-model PRIVATE -ffp-contract=off)
target_link_libraries(ccc-model PUBLIC ccc-catalog ccc-gpu-facts ccc-routing)
