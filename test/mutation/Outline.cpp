#include "test/mutation/Outline.h"

#include <algorithm>

namespace ccc::test {

/// Consumes `source` up to and including the block's closing brace.
static Block parseBlock(std::string_view &source) {
  Block block;
  std::string text;
  auto endStatement = [&] {
    text.erase(text.find_last_not_of(' ') + 1);
    if (!text.empty())
      block.push_back({text, std::nullopt});
    text.clear();
  };
  while (!source.empty()) {
    if (source.starts_with("//")) {
      source.remove_prefix(std::min(source.find('\n'), source.size()));
      continue;
    }
    char next = source.front();
    source.remove_prefix(1);
    if (next == '}')
      break;
    if (next == '{') {
      endStatement();
      block.back().body = parseBlock(source);
    } else if (next == '\n' && !text.starts_with("sched.algorithm")) {
      endStatement();
    } else if (next != ' ' || !text.empty()) {
      text += next;
    }
  }
  endStatement();
  return block;
}

Block parseOutline(std::string_view source) { return parseBlock(source); }

std::string print(const Block &block, size_t indent) {
  std::string margin(indent, ' '), text;
  for (const Statement &statement : block) {
    text.append(margin).append(statement.text);
    if (statement.body)
      text.append(" {\n")
          .append(print(*statement.body, indent + 2))
          .append(margin)
          .append("}");
    text += '\n';
  }
  return text;
}

} // namespace ccc::test
