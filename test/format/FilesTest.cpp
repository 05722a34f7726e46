#include "format/Files.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>

namespace ccc {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Files : public testing::Test {
protected:
  void SetUp() override {
    folder = testing::TempDir() + "ccc-files-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    file = folder + "/file";
  }
  void TearDown() override { fs::remove_all(folder); }

  ptrdiff_t entries() const {
    return std::distance(fs::directory_iterator(folder), {});
  }

  template <typename T>
  static std::string errorOf(const tl::expected<T, std::string> &result) {
    return result ? "no error" : result.error();
  }

  std::string folder, file;
};

TEST_F(Files, ReadsWhatWasWritten) {
  for (const std::string &bytes : {std::string(100000, '\0'), std::string()}) {
    ASSERT_TRUE(writeFileAtomically(file, bytes));
    EXPECT_TRUE(readFile(file, bytes.size()) == bytes);
    EXPECT_EQ(entries(), 1);
  }
}

TEST_F(Files, ErrorsNameThePathAndTheCause) {
  EXPECT_EQ(errorOf(readFile(file, 9)),
            file + ": cannot read: No such file or directory");
  EXPECT_EQ(errorOf(readFile(folder, 9)),
            folder + ": cannot read: Is a directory");
  EXPECT_EQ(errorOf(writeFileAtomically(folder, "x")),
            folder + ": cannot write: Is a directory");
  EXPECT_THAT(errorOf(writeFileAtomically(file + "/below", "x")),
              HasSubstr("/below: cannot write: No such file"));
  ASSERT_TRUE(writeFileAtomically(file, "0123456789"));
  EXPECT_EQ(errorOf(readFile(file, 9)),
            file + ": is larger than the limit of 9 bytes");
  EXPECT_THAT(errorOf(readFile("/dev/zero", 100000)), HasSubstr("limit"));
}

TEST_F(Files, AFailedWriteLeavesTheEarlierFile) {
  ASSERT_TRUE(writeFileAtomically(file, "earlier"));
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  rlimit tight{100, usual.rlim_max};
  auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  auto written = writeFileAtomically(file, std::string(1000, 'x'));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_THAT(errorOf(written), HasSubstr("File too large"));
  EXPECT_EQ(readFile(file, 1000).value(), "earlier");
  EXPECT_EQ(entries(), 1);
}

TEST_F(Files, ReplacingKeepsTheMode) {
  ASSERT_TRUE(writeFileAtomically(file, "earlier"));
  fs::permissions(file, fs::perms::owner_all);
  ASSERT_TRUE(writeFileAtomically(file, "later"));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
}

TEST_F(Files, WritesThroughLinks) {
  std::string link = folder + "/link";
  fs::create_symlink("file", link);
  for (const char *bytes : {"while it dangles", "once it does not"}) {
    ASSERT_TRUE(writeFileAtomically(link, bytes));
    EXPECT_TRUE(fs::is_symlink(link));
    EXPECT_EQ(readFile(file, 100).value(), bytes);
  }
  fs::create_symlink("loop", folder + "/loop");
  EXPECT_THAT(errorOf(writeFileAtomically(folder + "/loop", "x")),
              HasSubstr("symbolic links"));
}

TEST_F(Files, APipeIsWrittenToNotReplaced) {
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  int reader = open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  ASSERT_GE(reader, 0);
  EXPECT_TRUE(writeFileAtomically(file, "abc"));
  std::array<char, 8> received{};
  EXPECT_EQ(read(reader, received.data(), received.size() - 1), 3);
  close(reader);
  EXPECT_STREQ(received.data(), "abc");
  EXPECT_TRUE(fs::is_fifo(file));
}

} // namespace
} // namespace ccc
