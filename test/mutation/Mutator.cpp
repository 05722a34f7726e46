#include "test/mutation/Mutator.h"

#include "format/Text.h"
#include "test/mutation/Outline.h"

#include <algorithm>
#include <array>
#include <regex>

namespace ccc::test {
namespace {

struct Rewrite {
  const char *pattern;
  const char *replacement;
};

/// Each is applied to one statement.
constexpr auto kLocalRewrites = std::to_array<Rewrite>({
    {R"(\b1\b)", "2"},
    {R"(\b[12]\b)", "0"},
    {R"(\[(.*?)\])", "[$1 + 1]"},
    {R"((to|from) \((.*)\))", "$1 ($2 + 1)"},
    {R"( \+ )", " - "},
    {R"( - )", " + "},
    {R"( < )", " <= "},
    {R"(\broot\b)", "0"},
    {R"(%in\[)", "%out["},
    {R"(reduce( final)? (%\w+), (.*))", "reduce$1 $3, $2"},
    {R"(reduce final)", "reduce"},
    {R"(reduce(?! final))", "reduce final"},
    {R"(^for .*)", "$& reversed"},
    {R"(^(for .* to) (\S+)$)", "$1 $2 - 1"},
});

/// Each is applied to every statement.
constexpr auto kGlobalRewrites = std::to_array<Rewrite>({
    // Rotates the chunks.
    {R"(\[([^*]*?)\])", "[$1 + 1]"},
    {R"(\[([^*]*?)\])", "[0 - ($1)]"},
    // Goes round in strides of two.
    {R"(rank ([-+]) (%k|1))", "rank $1 2 * $2"},
    {R"(^for (?!.*reversed).*)", "$& reversed"},
    {R"(reduce( final)? (%\w+), (.*))", "reduce$1 $3, $2"},
});

class Mutator {
public:
  Mutator(Statement &algorithm, std::mt19937 &random)
      : header(algorithm.text),
        body(algorithm.body ? *algorithm.body : algorithm.body.emplace()),
        random(random) {}

  void editOnce() {
    static constexpr std::array kEdits = {
        &Mutator::rewriteOne,  &Mutator::rewriteOne, &Mutator::rewriteOne,
        &Mutator::rewriteAll,  &Mutator::rewriteAll, &Mutator::mirror,
        &Mutator::drop,        &Mutator::duplicate,  &Mutator::reorder,
        &Mutator::mergeSteps,  &Mutator::splitStep,  &Mutator::stageInput,
        &Mutator::stageOutput, &Mutator::delayFinal, &Mutator::useLanes,
        &Mutator::useLanes,    &Mutator::guardStep,  &Mutator::changeHeader};
    // An edit that finds nothing to change does not count.
    std::string before = header + print(body);
    while (header + print(body) == before)
      (this->*kEdits[below(kEdits.size())])();
  }

private:
  struct Place {
    Block *block;
    ptrdiff_t index;

    Statement &operator*() const { return *at(); }
    Block::iterator at() const { return block->begin() + index; }
    bool isLast() const { return index + 1 == std::ssize(*block); }
  };

  /// The standard distributions differ between libraries.
  size_t below(size_t bound) { return random() % bound; }
  bool flip() { return below(2) == 0; }

  static void collect(Block &block, std::vector<Place> &places) {
    for (ptrdiff_t index = 0; Statement &statement : block) {
      places.push_back({&block, index++});
      if (statement.body)
        collect(*statement.body, places);
    }
  }

  /// Edits a random one of the statements that `fits`.
  template <typename Fits, typename Edit>
  void editWhere(Fits fits, Edit edit) {
    std::vector<Place> places;
    collect(body, places);
    std::erase_if(places, [&](Place place) { return !fits(place); });
    if (!places.empty())
      edit(places[below(places.size())]);
  }

  static void replaceAll(Block &block, const std::string &pattern,
                         const std::string &replacement) {
    std::regex expression(pattern);
    std::vector<Place> places;
    collect(block, places);
    for (Place place : places)
      (*place).text =
          std::regex_replace((*place).text, expression, replacement);
  }

  static bool anywhere(Place) { return true; }
  static bool isStep(Place place) { return (*place).text == "step"; }
  static Block &bodyOf(Statement &statement) {
    return statement.body ? *statement.body : statement.body.emplace();
  }
  bool hasBuffers() const { return header.find("%in") != std::string::npos; }
  void insert(Block::iterator before, std::string_view source) {
    Block added = parseOutline(source);
    body.insert(before, added.begin(), added.end());
  }

  void rewriteOne() {
    const Rewrite &rewrite = kLocalRewrites[below(kLocalRewrites.size())];
    std::regex pattern(rewrite.pattern);
    editWhere(
        [&](Place place) { return std::regex_search((*place).text, pattern); },
        [&](Place place) {
          (*place).text =
              std::regex_replace((*place).text, pattern, rewrite.replacement,
                                 std::regex_constants::format_first_only);
        });
  }

  void rewriteAll() {
    const Rewrite &rewrite = kGlobalRewrites[below(kGlobalRewrites.size())];
    replaceAll(body, rewrite.pattern, rewrite.replacement);
  }

  void mirror() {
    replaceAll(body, R"((rank|root) \+ )", "$1 ~ ");
    replaceAll(body, R"((rank|root) - (?!root))", "$1 + ");
    replaceAll(body, "~", "-");
    replaceAll(body, "rank - root", "root - rank");
  }

  void drop() {
    editWhere(anywhere, [](Place place) { place.block->erase(place.at()); });
  }

  void duplicate() {
    editWhere(anywhere, [](Place place) {
      place.block->insert(place.at(), Statement(*place));
    });
  }

  void reorder() {
    editWhere([](Place place) { return !place.isLast(); },
              [](Place place) { std::iter_swap(place.at(), place.at() + 1); });
  }

  void mergeSteps() {
    editWhere(
        [](Place place) {
          return isStep(place) && !place.isLast() &&
                 isStep({place.block, place.index + 1});
        },
        [](Place place) {
          Block second = bodyOf(place.at()[1]);
          replaceAll(second, R"(%(got|sum|mine|data)\w*)", "$&_later");
          Block &first = bodyOf(*place);
          first.insert(first.end(), second.begin(), second.end());
          place.block->erase(place.at() + 1);
        });
  }

  void splitStep() {
    editWhere(
        [](Place place) { return isStep(place) && bodyOf(*place).size() > 1; },
        [this](Place place) {
          Block &first = bodyOf(*place);
          auto cut = first.begin() + 1 +
                     static_cast<ptrdiff_t>(below(first.size() - 1));
          Block second(cut, first.end());
          first.erase(cut, first.end());
          place.block->insert(place.at() + 1, {"step", second});
        });
  }

  /// Reads a copy of the input.
  void stageInput() {
    if (!hasBuffers())
      return;
    std::string copy = concat("%copy", fresh++);
    replaceAll(body, R"(%in\b)", copy);
    insert(body.begin(), concat(copy, " = scratch like %in[*]\n",
                                "step { store %in[*], ", copy, "[*] }"));
  }

  /// Builds the result in scratch.
  void stageOutput() {
    if (!hasBuffers())
      return;
    std::string result = concat("%result", fresh++);
    replaceAll(body, R"(%out\b)", result);
    insert(body.begin(), concat(result, " = scratch like %out[*]"));
    insert(body.end(), concat("step { store ", result, "[*], %out[*] }"));
  }

  /// Divides an average in the output itself, in a last step.
  void delayFinal() {
    if (print(body).find("reduce final") == std::string::npos)
      return;
    replaceAll(body, "reduce final", "reduce");
    insert(body.end(), "step { %done = reduce final { take %out[*] }\n"
                       "store %done, %out[*] }");
  }

  /// Cuts the schedule into two lanes, which may or may not wait for each
  /// other.
  void useLanes() {
    auto first = std::ranges::find_if(body, [](const Statement &statement) {
      return !statement.text.starts_with('%');
    });
    if (body.end() - first < 2)
      return;
    replaceAll(body, R"(^(?!for ).* (to|from) \(.*\)$)", "$& port @data");
    auto cut =
        first + 1 + static_cast<ptrdiff_t>(below(body.end() - first - 1));
    Block early(first, cut), late(cut, body.end());
    std::string earlyName = concat("@early", fresh);
    std::string lateName = concat("@late", fresh++);
    if (flip())
      early.insert(early.begin(), {concat("after ", lateName, " previous")});
    if (below(4) != 0)
      late.insert(late.begin(), {concat("after ", earlyName)});
    body.erase(first, body.end());
    body.push_back({"lane " + earlyName, early});
    body.push_back({"lane " + lateName, late});
  }

  /// Gives long blocks an edited copy of a step.
  void guardStep() {
    if (!hasBuffers())
      return;
    editWhere(isStep, [this](Place place) {
      Statement copy{"else", Block{*place}};
      Mutator inner(copy, random);
      flip() ? inner.rewriteOne() : inner.rewriteAll();
      *place = {"when bytes(%in[0]) <= 4096", Block{*place}};
      place.block->insert(place.at() + 1, copy);
    });
  }

  void changeHeader() {
    header = std::regex_replace(header, std::regex(R"(%radix = \d)"),
                                concat("%radix = ", 1 + below(4)));
    header = std::regex_replace(
        header, std::regex(R"(\) (alltoall|(all)?gather|(reduce_)?scatter)\b)"),
        ") $1v");
  }

  std::string &header;
  Block &body;
  std::mt19937 &random;
  /// Numbers the names that edits add.
  unsigned fresh = 0;
};

} // namespace

std::string mutate(std::string_view source, const std::string &name,
                   std::mt19937 &random) {
  Block file = parseOutline(source);
  Statement &algorithm = file.back();
  algorithm.text =
      std::regex_replace(algorithm.text, std::regex(R"(@\w+)"), '@' + name);
  Mutator mutator(algorithm, random);
  for (auto edits = 1 + random() % 3; edits > 0; --edits)
    mutator.editOnce();
  return print(file);
}

} // namespace ccc::test
