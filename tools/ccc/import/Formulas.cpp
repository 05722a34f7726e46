#include "tools/ccc/import/Formulas.h"

#include "format/Limits.h"
#include "format/Text.h"

#include <algorithm>
#include <numeric>

namespace ccc::msccl {
namespace {

/// Later tables are read where they are used, as names are limited.
constexpr size_t kMostNamedTables = limits::kRegisters / 4;

/// A series as `scale * units + offset`, with the least units that can be.
struct Normalised {
  explicit Normalised(const Series &values)
      : offset(std::ranges::min(values)), units(values) {
    for (int64_t value : values)
      scale = std::gcd(scale, value - offset);
    for (int64_t &unit : units)
      unit = scale == 0 ? 0 : (unit - offset) / scale;
  }

  int64_t scale = 0, offset;
  Series units;
};

std::optional<Formula> fitLine(const Variable &variable, const Series &values,
                               int64_t modulus) {
  const Series &x = variable.values;
  size_t nearest = 0;
  for (size_t i = 1; i < x.size(); ++i)
    if (x[i] != x[0] &&
        (nearest == 0 || std::abs(x[i] - x[0]) < std::abs(x[nearest] - x[0])))
      nearest = i;
  if (nearest == 0)
    return std::nullopt;
  int64_t run = x[nearest] - x[0], rise = values[nearest] - values[0];
  for (int64_t unwrapped : {rise, rise + modulus, rise - modulus}) {
    int64_t scale = reduced(unwrapped / run, modulus);
    int64_t offset = reduced(values[0] - scale * x[0], modulus);
    bool fits = unwrapped % run == 0;
    for (size_t i = 0; fits && i < x.size(); ++i)
      fits = reduced(scale * x[i] + offset - values[i], modulus) == 0;
    if (fits)
      return Formula{variable.name, false, scale, offset};
  }
  return std::nullopt;
}

/// Two values, of which one is that of the lower ranks or of a single one.
std::optional<Formula> fitChoice(const RankList &ranks, const Series &values) {
  auto choose = [](std::string_view test, uint32_t rank, int64_t then,
                   int64_t otherwise) {
    return Formula{concat("if rank ", test, ' ', rank, " then ", then, " else ",
                          otherwise),
                   true};
  };
  auto other = std::ranges::find_if(
      values, [&](int64_t value) { return value != values.front(); });
  uint32_t rank = ranks[other - values.begin()];
  if (std::count(other, values.end(), *other) == values.end() - other)
    return choose("<", rank, values.front(), *other);
  if (std::ranges::count(values, values.front()) == std::ssize(values) - 1)
    return choose("==", rank, *other, values.front());
  return std::nullopt;
}

/// The usual ways to number peers, for a series of all ranks.
std::optional<Formula> fitPattern(const Series &values) {
  Normalised series(values);
  const Series &units = series.units;
  int64_t size = std::ssize(units), first = units.front();
  auto holds = [&](auto pattern) {
    for (int64_t rank = 0; rank < size; ++rank)
      if (pattern(rank) != units[rank])
        return false;
    return true;
  };
  auto formula = [&](const auto &...pieces) {
    return Formula{concat(pieces...), true, series.scale, series.offset};
  };
  auto turned = [&](const std::string &index, int64_t count) {
    return concat(first == 0 ? index : concat('(', index, " + ", first, ')'),
                  " mod ", count == size ? "size" : concat(count));
  };

  int64_t run =
      std::ranges::find_if(units, [&](int64_t unit) { return unit != first; }) -
      units.begin();
  int64_t count = std::ranges::max(units) + 1;
  if (holds([&](int64_t rank) { return rank / run; }))
    return formula("rank / ", run);
  if (holds([&](int64_t rank) { return (rank / run + first) % count; }))
    return formula(turned(run == 1 ? "rank" : concat("rank / ", run), count));
  if (holds([&](int64_t rank) { return rank ^ first; }))
    return formula("rank xor ", first);
  if (holds([&](int64_t rank) { return rank / run ^ first; }))
    return formula("rank / ", run, " xor ", first);
  for (int64_t node = 2; node < size; ++node)
    if (size % node == 0 && holds([&](int64_t rank) {
          return rank / node * node + (rank + first) % node;
        }))
      return formula("rank / ", node, " * ", node, " + ", turned("rank", node));
  return std::nullopt;
}

/// A binary search of the parameters from `first` to `end`.
std::string chooseParameter(uint32_t first, uint32_t end, size_t depth) {
  constexpr uint32_t kMostOnLine = 2;
  if (end - first == 1)
    return concat("%v", first);
  uint32_t middle = (first + end) / 2;
  bool isShort = end - first <= kMostOnLine;
  std::string inner = isShort ? " " : '\n' + std::string(2 * depth + 2, ' ');
  return concat("if %r < ", middle, inner, "then ",
                chooseParameter(first, middle, depth + 1), inner, "else ",
                chooseParameter(middle, end, depth + 1));
}

} // namespace

int64_t reduced(int64_t value, int64_t modulus) {
  if (modulus == 0)
    return value;
  int64_t rest = (value % modulus + modulus) % modulus;
  return 2 * rest > modulus ? rest - modulus : rest;
}

std::string Formula::str(std::initializer_list<Addend> addends) const {
  bool isAlone = scale == 1 && offset == 0 &&
                 std::ranges::all_of(addends, [](const Addend &addend) {
                   return addend.factor == 0;
                 });
  std::string operand = isCompound && !isAlone ? '(' + basis + ')' : basis;
  std::vector<Addend> terms;
  if (!basis.empty())
    terms.push_back({scale, operand});
  terms.push_back({offset, {}});
  terms.insert(terms.end(), addends);
  std::erase_if(terms, [](const Addend &term) { return term.factor == 0; });
  // A sum reads best if it does not start with a minus.
  if (auto positive = std::ranges::find_if(
          terms, [](const Addend &term) { return term.factor > 0; });
      positive != terms.end())
    std::rotate(terms.begin(), positive, positive + 1);

  std::string text;
  for (auto [factor, variable] : terms) {
    if (!text.empty())
      text += factor < 0 ? " - " : " + ";
    else if (factor < 0)
      text += '-';
    if (variable.empty() || std::abs(factor) != 1)
      text += concat(std::abs(factor), variable.empty() ? "" : " * ");
    text += variable;
  }
  return text.empty() ? "0" : text;
}

std::optional<Formula>
Formulas::findClosed(const RankList &ranks, const Series &values,
                     int64_t modulus,
                     std::span<const Variable> variables) const {
  if (std::ranges::count(values, values.front()) == std::ssize(values))
    return Formula{.offset = values.front()};
  // Some line goes through any two points, but it would explain nothing.
  bool isPair = ranks.size() == 2 && size > 2;
  Variable rank{"rank", {ranks.begin(), ranks.end()}};
  for (int64_t wrap : {int64_t{0}, modulus}) {
    if (auto line = fitLine(rank, values, wrap);
        line && (!isPair || line->scale == 1))
      return line;
    for (const Variable &variable : variables)
      if (auto line = fitLine(variable, values, wrap); line && line->scale > 0)
        return line;
  }
  if (auto choice = fitChoice(ranks, values))
    return choice;
  return ranks.size() == size ? fitPattern(values) : std::nullopt;
}

Formula Formulas::find(const RankList &ranks, const Series &values,
                       int64_t modulus, std::span<const Variable> variables) {
  std::optional closed = findClosed(ranks, values, modulus, variables);
  return closed ? *closed : tabulate(ranks, values);
}

/// The function has a comparison for each entry but one.
uint32_t Formulas::pageSize() const {
  return std::min(size, limits::kOperators);
}

Formula Formulas::tabulate(const RankList &ranks, const Series &values) {
  Normalised series(values);
  uint32_t page = pageSize();
  Series entries(size_t{(size + page - 1) / page} * page);
  for (size_t i = 0; i < ranks.size(); ++i)
    entries[ranks[i]] = series.units[i];
  auto [table, isNew] = tables.try_emplace(entries);
  if (isNew) {
    std::string &text = table->second;
    for (uint32_t first = 0; first < size; first += page) {
      bool isLast = first + page >= size;
      text += concat(isLast ? "" : concat("if rank < ", first + page, " then "),
                     '@', function, '(',
                     Formula{"rank", false, 1, -int64_t{first}}.str(), ", ",
                     commaSeparated(std::span(entries).subspan(first, page)),
                     isLast ? ")" : ") else ");
    }
    if (definitions.size() < kMostNamedTables) {
      std::string name = concat("%t", definitions.size());
      definitions.push_back(concat(name, " = let ", text));
      text = name;
    }
  }
  return {table->second, table->second.starts_with("if"), series.scale,
          series.offset};
}

std::string Formulas::conditionFor(const RankList &ranks) {
  constexpr size_t kMostListed = 4;
  uint32_t first = ranks.front(), last = ranks.back();
  if (first == last)
    return concat("rank == ", first);
  uint32_t stride = ranks[1] - first;
  bool isEven = std::ranges::adjacent_find(ranks, [&](uint32_t x, uint32_t y) {
                  return y - x != stride;
                }) == ranks.end();
  if (isEven && (stride == 1 || ranks.size() > 2)) {
    std::vector<std::string> tests;
    if (first >= stride)
      tests.push_back(concat("rank >= ", first));
    if (last + stride < size)
      tests.push_back(concat("rank <= ", last));
    if (stride > 1)
      tests.push_back(concat("rank mod ", stride, " == ", first % stride));
    return joined(tests, " and ");
  }
  if (ranks.size() <= kMostListed)
    return joined(ranks, " or ",
                  [](uint32_t rank) { return concat("rank == ", rank); });

  RankList all(size), others;
  std::iota(all.begin(), all.end(), 0);
  std::ranges::set_difference(all, ranks, std::back_inserter(others));
  if (others.size() <= kMostListed)
    return joined(others, " and ",
                  [](uint32_t rank) { return concat("rank ne ", rank); });
  Series isMember(size);
  for (uint32_t rank : ranks)
    isMember[rank] = 1;
  Formula test = tabulate(all, isMember);
  return concat(test.isCompound ? '(' + test.basis + ')' : test.basis, " == 1");
}

std::string Formulas::defineFunction() const {
  constexpr uint32_t kParametersOnLine = 8;
  if (tables.empty())
    return {};
  std::string text =
      concat("// Entry %r of a table.\nsched.func @", function, "(%r");
  for (uint32_t i = 0; i < pageSize(); ++i)
    text += concat(i % kParametersOnLine == 0 ? ",\n    %v" : ", %v", i);
  return concat(text, ") =\n  ", chooseParameter(0, pageSize(), 1), "\n\n");
}

} // namespace ccc::msccl
