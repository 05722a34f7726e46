ccc_add_test(engine-test
  SOURCES CacheTest.cpp GeometryTest.cpp LinkTest.cpp PlannerTest.cpp
          RelayTest.cpp
  LIBRARIES ccc-engine ccc-builtin-bundle ccc-catalog ccc-gpu
  LABELS runtime
)
