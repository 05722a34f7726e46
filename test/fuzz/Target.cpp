#include "test/fuzz/Target.h"

#include "format/Files.h"
#include "format/Text.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace ccc::fuzz {

namespace fs = std::filesystem;

void require(bool holds, std::string_view what, std::source_location where) {
  if (holds)
    return;
  std::fputs(
      concat(where.file_name(), ':', where.line(), ": expected ", what, '\n')
          .c_str(),
      stderr);
  std::abort();
}

std::vector<std::string> listFiles(const std::string &folder,
                                   std::string_view extension) {
  std::vector<std::string> paths;
  std::error_code absent;
  for (const fs::directory_entry &entry : fs::recursive_directory_iterator(
           fs::path(CCC_SOURCE_DIR) / folder, absent))
    if (entry.is_regular_file() && entry.path().native().ends_with(extension))
      paths.push_back(entry.path());
  std::ranges::sort(paths);
  return paths;
}

std::string contentsOf(const std::string &path) {
  auto bytes = readFile(fs::path(CCC_SOURCE_DIR) / path, UINT32_MAX);
  require(bytes.has_value(), concat("to read ", path));
  return std::move(*bytes);
}

} // namespace ccc::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.

/// scripts/fuzz names the folder.
extern "C" int LLVMFuzzerInitialize(int *, char ***) {
  using namespace ccc;
  if (const char *folder = std::getenv("CCC_FUZZ_SEEDS"))
    for (size_t number = 0; const std::string &seed : fuzz::makeSeeds())
      fuzz::require(
          writeFileAtomically(concat(folder, "/seed-", number++), seed)
              .has_value(),
          concat("to write to ", folder));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  ccc::fuzz::feed({data, size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
