ccc_tablegen(SchedOps.td SchedDialect.h.inc -gen-dialect-decls -dialect=sched)
ccc_tablegen(SchedOps.td SchedDialect.cpp.inc -gen-dialect-defs -dialect=sched)
ccc_tablegen(SchedOps.td SchedTypes.h.inc -gen-typedef-decls
             -typedefs-dialect=sched)
ccc_tablegen(SchedOps.td SchedTypes.cpp.inc -gen-typedef-defs
             -typedefs-dialect=sched)
ccc_tablegen(SchedOps.td SchedAttributes.h.inc -gen-attrdef-decls
             -attrdefs-dialect=sched)
ccc_tablegen(SchedOps.td SchedAttributes.cpp.inc -gen-attrdef-defs
             -attrdefs-dialect=sched)
ccc_tablegen(SchedOps.td SchedOps.h.inc -gen-op-decls)
ccc_tablegen(SchedOps.td SchedOps.cpp.inc -gen-op-defs)
ccc_tablegen(PlanOps.td PlanDialect.h.inc -gen-dialect-decls -dialect=plan)
ccc_tablegen(PlanOps.td PlanDialect.cpp.inc -gen-dialect-defs -dialect=plan)
ccc_tablegen(PlanOps.td PlanOps.h.inc -gen-op-decls)
ccc_tablegen(PlanOps.td PlanOps.cpp.inc -gen-op-defs)

add_library(ccc-dialects STATIC
  ${CCC_GENERATED}
  CallVerifiers.cpp
  OpSyntax.cpp
  Plan.cpp
  SchedDialect.cpp
  SchedSyntax.cpp
  SchedVerifiers.cpp
  Schedule.cpp
  Term.cpp
  TermParser.cpp
  TermPrinter.cpp
  Operators.cpp
)
# Only it needs the headers of `arith` and `math`.
set_source_files_properties(Operators.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)
# As a system folder, so that generated code is held to no warnings.
target_include_directories(ccc-dialects SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(ccc-dialects PUBLIC ccc-format ccc-llvm)
ccc_use_dialect_header(ccc-dialects)
