#include "tools/ccc/draw/Exhibit.h"

#include <algorithm>
#include <cctype>
#include <sstream>

namespace ccc::draw {

static std::string spellNumbers(const std::vector<uint32_t> &numbers) {
  return joined(numbers, " ");
}

static std::vector<uint32_t> readNumbers(const std::string &text) {
  std::vector<uint32_t> numbers;
  std::istringstream words(text);
  for (uint32_t number = 0; words >> number;)
    numbers.push_back(number);
  return numbers;
}

// The failing shape travels in place of the bundle's options. A sweep varies
// only these of its fields.
std::string encodeExhibit(Exhibit exhibit) {
  exhibit.schedule.proofs.clear();
  Bundle bundle{.schedules = {std::move(exhibit.schedule)},
                .sources = std::move(exhibit.sources)};
  if (const std::optional<Shape> &shape = exhibit.failingShape)
    bundle.options = {
        spellNumbers({shape->ranks, shape->root,
                      static_cast<uint32_t>(shape->tuning.protocol),
                      shape->tuning.slices, shape->tuning.channels,
                      shape->withinNode}),
        spellNumbers(shape->nodeOf), spellNumbers(shape->order)};
  return encodeBundle(bundle);
}

tl::expected<Exhibit, std::string> decodeExhibit(std::string_view bytes) {
  auto bundle = decodeBundle(bytes);
  if (!bundle)
    return tl::unexpected(bundle.error());
  const std::vector<std::string> &lists = bundle->options;
  std::vector<uint32_t> head = readNumbers(lists.empty() ? "" : lists[0]);
  if (bundle->schedules.size() != 1 ||
      (!lists.empty() && (lists.size() != 3 || head.size() != 6)))
    return tl::unexpected<std::string>("it is of another version");
  Exhibit exhibit{std::move(bundle->schedules[0]), std::move(bundle->sources)};
  if (!lists.empty())
    exhibit.failingShape = {
        .ranks = head[0],
        .root = head[1],
        .tuning = {static_cast<Protocol>(head[2]), head[3], head[4]},
        .nodeOf = readNumbers(lists[1]),
        .order = readNumbers(lists[2]),
        .withinNode = head[5]};
  return exhibit;
}

static bool isSameName(std::string_view left, std::string_view right) {
  auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(left, right, {}, lower, lower);
}

bool answersTo(const Program &program, std::string_view name) {
  return isSameName(program.name, name) ||
         isSameName(program.name,
                    concat(name, '_', traitsOf(program.collective).name));
}

tl::expected<size_t, std::string>
chooseProgram(std::span<const Program *const> programs, std::string_view name) {
  if (programs.empty())
    return tl::unexpected<std::string>(
        "there is no public sched.algorithm to draw");
  if (name.empty())
    return 0;
  std::vector<size_t> matches;
  for (size_t i = 0; i < programs.size(); ++i) {
    if (programs[i]->name == name)
      return i;
    if (answersTo(*programs[i], name))
      matches.push_back(i);
  }
  if (matches.size() == 1)
    return matches[0];
  if (matches.empty())
    return tl::unexpected(concat("no schedule is called '", name,
                                 "'; the schedules are ",
                                 commaSeparated(programs, &Program::name)));
  return tl::unexpected(concat(
      "'", name, "' may be any of ",
      commaSeparated(matches, [&](size_t i) { return programs[i]->name; })));
}

} // namespace ccc::draw
