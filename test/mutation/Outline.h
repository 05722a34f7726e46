// A schedule file as a tree of lines, which is all the structure that mutations
// need. It relies on the layout of the files in schedules/.

#ifndef CCC_TEST_MUTATION_OUTLINE_H
#define CCC_TEST_MUTATION_OUTLINE_H

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ccc::test {

struct Statement {
  /// Up to its opening brace, if it has one.
  std::string text;
  std::optional<std::vector<Statement>> body;
};

using Block = std::vector<Statement>;

/// Drops the comments.
Block parseOutline(std::string_view source);
std::string print(const Block &block, size_t indent = 0);

} // namespace ccc::test

#endif // CCC_TEST_MUTATION_OUTLINE_H
