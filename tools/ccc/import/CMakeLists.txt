add_library(ccc-import STATIC
  Connect.cpp
  Folding.cpp
  Formulas.cpp
  Lanes.cpp
  Reader.cpp
  Reuse.cpp
  Storage.cpp
  Tag.cpp
  Trace.cpp
  Translate.cpp
)
target_link_libraries(ccc-import PUBLIC ccc-format
                      PRIVATE ${CCC_EXPAT_LIBRARY})
set_target_properties(ccc-import PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# Optimising more would take longer than all that it saves on the largest file.
target_compile_options(ccc-import PRIVATE -O1)

add_library(ccc-import-command STATIC Run.cpp)
target_link_libraries(ccc-import-command PRIVATE ccc-import
                      nlohmann_json::nlohmann_json)
target_compile_options(ccc-import-command PRIVATE -O0)
