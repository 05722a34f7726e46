// What a fuzz target defines. The `fuzz` preset links it with libFuzzer, and
// other builds with a program that replays its seeds and past findings.

#ifndef CCC_TEST_FUZZ_TARGET_H
#define CCC_TEST_FUZZ_TARGET_H

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace ccc::fuzz {

/// Made from the project's own files.
std::vector<std::string> makeSeeds();
/// Takes any bytes, and returns whether the product accepted them.
bool feed(std::string_view input);

/// Aborts, which makes the input a finding, unless `holds`.
void require(bool holds, std::string_view what,
             std::source_location where = std::source_location::current());

/// The paths of the files below one of the project's folders, sorted.
std::vector<std::string> listFiles(const std::string &folder,
                                   std::string_view extension = "");
/// A relative path starts at the project's root.
std::string contentsOf(const std::string &path);

} // namespace ccc::fuzz

#endif // CCC_TEST_FUZZ_TARGET_H
