# What the compiler and the runtime share. It depends on neither, nor on LLVM.
add_library(ccc-format STATIC
  Collective.cpp
  Element.cpp
  Rows.cpp
)
target_link_libraries(ccc-format PUBLIC tl::expected
                      PRIVATE nlohmann_json::nlohmann_json)
