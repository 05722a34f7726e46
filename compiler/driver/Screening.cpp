#include "compiler/driver/Screening.h"

#include "format/Limits.h"
#include "format/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <algorithm>
#include <array>

using llvm::StringRef;

namespace ccc {

/// MLIR converts a number in quadratic time.
static constexpr size_t kLongestNumber = 100;

static bool isInName(char c) {
  return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.';
}

/// A string, a comment, a number, a name or one character.
static StringRef firstToken(StringRef text) {
  auto isLineEnd = [](char c) { return c == '\n'; };
  auto takeOneAnd = [&](llvm::function_ref<bool(char)> goesOn) {
    return text.take_front(1 + text.drop_front().take_while(goesOn).size());
  };
  if (text.starts_with("//"))
    return text.take_until(isLineEnd);
  if (text.front() == '"') {
    size_t end = 1;
    while (end < text.size() && text[end] != '"' && !isLineEnd(text[end]))
      end += text[end] == '\\' ? 2 : 1;
    return text.take_front(end + 1);
  }
  if (text.starts_with("0x"))
    return takeOneAnd([](char c) { return c == 'x' || llvm::isHexDigit(c); });
  if (llvm::isDigit(text.front()))
    return takeOneAnd(llvm::isDigit);
  if (StringRef("%#!^").contains(text.front()))
    return takeOneAnd([](char c) { return c == '-' || isInName(c); });
  if (text.front() == '@' || text.front() == '_' || llvm::isAlpha(text.front()))
    return takeOneAnd(isInName);
  return text.take_front();
}

/// These nest without brackets, or take as much memory as they say. Not even
/// the generic form of a schedule has one.
static bool isForeignWord(StringRef word) {
  static constexpr std::array<StringRef, 12> kWords = {
      "affine_map",     "affine_set", "complex", "dense",
      "dense_resource", "distinct",   "memref",  "sparse",
      "tensor",         "tuple",      "vector",  "strided"};
  constexpr size_t kMostDigitsOfWidth = 3;
  if (llvm::is_contained(kWords, word))
    return true;
  return (word.consume_front("i") || word.consume_front("si") ||
          word.consume_front("ui")) &&
         word.size() > kMostDigitsOfWidth && llvm::all_of(word, llvm::isDigit);
}

/// As MLIR prints locations. Other aliases could be built of each other.
static bool isPlainLocation(StringRef text) {
  if (text.starts_with("loc(unknown)"))
    return true;
  return text.consume_front("loc(") && text.starts_with('"') &&
         text.drop_front(firstToken(text).size()).starts_with(':');
}

/// Without the blanks and comments that it starts with.
static StringRef skipTrivia(StringRef text) {
  while ((text = text.ltrim()).starts_with("//"))
    text = text.drop_front(firstToken(text).size());
  return text;
}

/// Empty if nothing is wrong with `token`, which `rest` follows.
static std::string findFault(StringRef token, StringRef rest) {
  if (llvm::isDigit(token.front()) && token.size() > kLongestNumber)
    return concat("a number has more than ", kLongestNumber, " digits");
  // Before '=', a word is the name of a call's argument.
  if (isForeignWord(token) && !rest.starts_with('='))
    return concat("a schedule cannot use MLIR's '",
                  std::string_view(token.take_front(kLongestNumber)), '\'');
  if (token.size() > 1 && StringRef("#!").contains(token.front()) &&
      rest.consume_front("=") && !isPlainLocation(skipTrivia(rest)))
    return "a schedule cannot define MLIR's aliases";
  return {};
}

static SourceLocation locateRest(const SourceFile &file, StringRef rest) {
  StringRef before = StringRef(file.text).drop_back(rest.size());
  return {file.path, static_cast<uint32_t>(before.count('\n') + 1),
          static_cast<uint32_t>(before.size() - before.rfind('\n'))};
}

std::optional<Diagnostic> findUnparsable(const SourceFile &file) {
  StringRef text = file.text;
  if (text.contains('\0'))
    return Diagnostic{{},
                      concat(file.path,
                             ": this is not a schedule: it is a "
                             "binary or UTF-16 file, not UTF-8 text")};
  uint32_t depth = 0;
  for (text = skipTrivia(text); !text.empty();) {
    StringRef token = firstToken(text);
    StringRef rest = skipTrivia(text.drop_front(token.size()));
    if (StringRef("([{").contains(token.front()))
      ++depth;
    else if (StringRef(")]}").contains(token.front()) && depth > 0)
      --depth;
    std::string fault =
        depth > limits::kNesting
            ? concat("brackets nest more than ", limits::kNesting, " deep")
            : findFault(token, rest);
    if (!fault.empty())
      return Diagnostic{locateRest(file, text), std::move(fault)};
    text = rest;
  }
  return std::nullopt;
}

} // namespace ccc
