ccc_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Compiler)

add_library(ccc-passes STATIC
  ${CCC_GENERATED}
  AssignChannels.cpp
  ChooseProtocols.cpp
  CutChunks.cpp
  ExtractProxy.cpp
  FuseRows.cpp
  InlineCalls.cpp
  LowerToPlan.cpp
  Pipeline.cpp
  PipelineTiles.cpp
  ProtectScratch.cpp
)
target_link_libraries(ccc-passes PUBLIC ccc-dialects)
ccc_use_dialect_header(ccc-passes)
# They use `plan`, and the others `sched`, which has ops of the same names.
set_source_files_properties(ExtractProxy.cpp FuseRows.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)
