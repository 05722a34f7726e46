ccc_add_test(socket-test LABELS runtime
  SOURCES NamespacesTest.cpp SocketTest.cpp
  LIBRARIES ccc-socket)
# Its time goes into compiling, not into running.
target_compile_options(socket-test PRIVATE -O0)
