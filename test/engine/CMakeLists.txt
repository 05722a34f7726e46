ccc_add_test(engine-test
  SOURCES GeometryTest.cpp LinkTest.cpp PlannerTest.cpp
  LIBRARIES ccc-engine ccc-builtin-bundle
  LABELS runtime
)
