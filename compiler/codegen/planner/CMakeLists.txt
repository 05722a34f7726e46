add_library(ccc-codegen-planner STATIC
  Assembler.cpp
  Bytecode.cpp
  TermCodegen.cpp
)
target_link_libraries(ccc-codegen-planner PUBLIC ccc-dialects)
ccc_use_dialect_header(ccc-codegen-planner)
