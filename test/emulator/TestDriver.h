// Calls a test driver by the names that the vendor's header gives.

#ifndef CCC_TEST_EMULATOR_TESTDRIVER_H
#define CCC_TEST_EMULATOR_TESTDRIVER_H

#include "emulator/Hooks.h"
#include "test/emulator/Kernels.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>
#include <string>

#define CCC_SPELL(name) #name
/// For a class that has a kLibrary.
#define CALL(name, ...)                                                        \
  reinterpret_cast<decltype(&(name))>(                                         \
      ::ccc::test::symbolOf(kLibrary, CCC_SPELL(name)))(__VA_ARGS__)
#define GIVES(code, ...) EXPECT_EQ(CALL(__VA_ARGS__), code)
#define WORKS(...) GIVES(0, __VA_ARGS__)

namespace ccc::test {

inline void *symbolOf(const std::string &library, const char *name) {
  void *opened = dlopen((CCC_TEST_DRIVERS + library).c_str(), RTLD_NOW);
  return opened ? dlsym(opened, name) : nullptr;
}

inline std::string testKernels() {
  std::ostringstream bytes;
  bytes << std::ifstream(CCC_TEST_KERNELS, std::ios::binary).rdbuf();
  return bytes.str();
}

} // namespace ccc::test

#endif // CCC_TEST_EMULATOR_TESTDRIVER_H
