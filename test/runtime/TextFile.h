// A file that lasts as long as the object.

#ifndef CCC_TEST_RUNTIME_TEXTFILE_H
#define CCC_TEST_RUNTIME_TEXTFILE_H

#include "format/Text.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <fstream>

namespace ccc::test {

class TextFile {
public:
  explicit TextFile(const std::string &text) {
    static std::atomic<int> count;
    path = concat(testing::TempDir(), "ccc-text-", getpid(), '-', count++);
    std::ofstream(path) << text;
  }
  TextFile(const TextFile &) = delete;
  ~TextFile() { std::remove(path.c_str()); }

  std::string path;
};

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_TEXTFILE_H
