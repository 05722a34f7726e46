add_executable(ccc-opt Main.cpp)
target_link_libraries(ccc-opt PRIVATE ccc-passes)
ccc_use_dialect_header(ccc-opt)
