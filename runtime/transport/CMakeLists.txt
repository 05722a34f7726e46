add_library(ccc-transport STATIC
  LinkTable.cpp
  SharedLink.cpp
)
target_link_libraries(ccc-transport PUBLIC ccc-geography ccc-network)
