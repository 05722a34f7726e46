// Nearly every random change of a byte is a syntax error. This gives libFuzzer
// changes of whole words and lines, which get to the verifiers and the passes.

#include "test/fuzz/Target.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <random>

namespace ccc::fuzz {
namespace {

using Pieces = std::vector<std::string_view>;

constexpr std::array<std::string_view, 12> kOddIndices = {
    "0",    "1",    "2",    "-1",         "257",        "65536",
    "rank", "size", "root", "(size - 1)", "4294967296", "9223372036854775807"};

bool isInWord(unsigned char c) { return std::isalnum(c) || c == '_'; }

/// The words of `text` that are of one kind with `like`, or all if it is empty.
Pieces wordsOf(std::string_view text, std::string_view like = "") {
  auto kindOf = [](unsigned char c) {
    return std::isalpha(c) ? 'a' : std::isdigit(c) ? '0' : c;
  };
  Pieces words;
  for (size_t end = 0; end < text.size();) {
    size_t start = end++;
    if (!isInWord(text[start]) && text[start] != '%' && text[start] != '@')
      continue;
    while (end < text.size() && isInWord(text[end]))
      ++end;
    if (like.empty() || kindOf(like.front()) == kindOf(text[start]))
      words.push_back(text.substr(start, end - start));
  }
  return words;
}

/// The lines of `text`, each with the following ones that close its braces.
Pieces statementsOf(std::string_view text) {
  Pieces statements;
  for (size_t start = 0; start < text.size();
       start = std::min(text.find('\n', start), text.size()) + 1) {
    int depth = 0;
    for (size_t end = start; end < text.size() && depth >= 0; ++end) {
      depth += (text[end] == '{') - (text[end] == '}');
      if (text[end] == '\n' && depth == 0) {
        statements.push_back(text.substr(start, end + 1 - start));
        break;
      }
    }
  }
  return statements;
}

std::string changeOnePiece(std::string_view text, std::minstd_rand &random) {
  static const std::vector<std::string> kSeeds = makeSeeds();
  auto pick = [&](const auto &pieces) {
    return pieces.empty() ? text.substr(0, 0)
                          : std::string_view(pieces[random() % pieces.size()]);
  };
  auto replace = [&](std::string_view old, std::string_view with) {
    return std::string(text).replace(old.data() - text.data(), old.size(),
                                     with);
  };
  std::string_view donor = random() % 3 ? text : pick(kSeeds);
  std::string_view word = pick(wordsOf(text));
  std::string_view statement = pick(statementsOf(text));
  switch (random() % 8) {
  case 0:
    return replace(statement, "");
  case 1:
    return replace(statement, pick(statementsOf(donor)));
  case 2:
  case 3:
    return replace(statement.substr(0, 0), pick(statementsOf(donor)));
  case 4:
    return replace(pick(wordsOf(text, "0")), pick(kOddIndices));
  default:
    return replace(word, pick(wordsOf(donor, word)));
  }
}

} // namespace
} // namespace ccc::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.

/// Weak, since only libFuzzer has it, and only libFuzzer calls what follows.
extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(char *, size_t, size_t);

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t most,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 6 == 0)
    return LLVMFuzzerMutate(data, size, most);
  return ccc::fuzz::changeOnePiece({data, size}, random).copy(data, most);
}

// NOLINTEND(readability-identifier-naming)
