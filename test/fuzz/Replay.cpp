// In place of libFuzzer: feeds a target its seeds, and the files in the folders
// that the arguments name.

#include "test/fuzz/Target.h"

#include <cstdio>
#include <span>

using namespace ccc::fuzz;

/// The copy has no byte to spare, so ASan sees a read past its end.
static bool feedExactly(const std::string &input) {
  std::vector<char> copy(input.begin(), input.end());
  return feed({copy.data(), copy.size()});
}

int main(int argc, char **argv) {
  std::vector<std::string> seeds = makeSeeds();
  size_t accepted = 0;
  for (const std::string &seed : seeds)
    accepted += feedExactly(seed);
  std::printf("%zu of %zu seeds were accepted\n", accepted, seeds.size());
  std::fflush(stdout);
  require(accepted > seeds.size() / 4,
          "the seeds to get past the first checks");
  require(!feed(""), "an empty input to be refused");

  for (const char *folder : std::span(argv + 1, argc - 1))
    for (const std::string &path : listFiles(folder)) {
      std::puts(path.c_str());
      std::fflush(stdout);
      feedExactly(contentsOf(path));
    }
  return 0;
}
