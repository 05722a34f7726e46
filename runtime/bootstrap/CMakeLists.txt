add_library(ccc-bootstrap STATIC
  Job.cpp
)
target_link_libraries(ccc-bootstrap PUBLIC ccc-base)
