ccc_add_test(ccc-movers-test
  SOURCES ArithmeticTest.cpp LibraryTest.cpp LoopsTest.cpp NativeSum.cpp
          Reference.cpp WideTypesTest.cpp
  LIBRARIES ccc-codegen-host ccc-llvm ccc-mover-library)
