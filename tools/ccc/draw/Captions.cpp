#include "tools/ccc/draw/Captions.h"

namespace ccc::draw {

constexpr Svg::Font kLaneHeadingFont{12, kInk, true},
    kStepHeadingFont{12, kSoftInk};
/// A longer label would run into the messages that leave its step.
constexpr int kWidestLaneLabel = 40;
constexpr int kHeadingHeight = 20;

static bool shareNoRound(std::vector<Rounds> all) {
  std::ranges::sort(all, {}, &Rounds::first);
  return std::ranges::adjacent_find(all, [](Rounds earlier, Rounds later) {
           return earlier.last >= later.first;
         }) == all.end();
}

Captions::Captions(const Flow &flow) {
  for (uint32_t rank = 0; rank < flow.subject.ranks(); ++rank)
    for (const Transfer &transfer : flow.transfers[rank]) {
      if (transfer.fate == Transfer::Fate::GuardedOut)
        continue;
      NamedLane &lane =
          lanes[flow.subject.plans[rank].lanes[transfer.lane].name];
      lane.rounds.add(transfer.round);
      lane.steps[transfer.step].add(transfer.round);
    }
  std::vector<Rounds> ofLanes, ofSteps;
  for (const auto &[name, lane] : lanes) {
    ofLanes.push_back(lane.rounds);
    for (const auto &[number, rounds] : lane.steps)
      ofSteps.push_back(rounds);
  }
  lanesAreHeadings = shareNoRound(ofLanes);
  stepsAreHeadings = lanesAreHeadings && shareNoRound(ofSteps);
}

void Captions::assignTags(const std::vector<Column> &columns) {
  constexpr int kOverhang = 36, kLetters = 26;
  std::multimap<uint32_t, NamedLane *> byStart;
  for (auto &[name, lane] : lanes) {
    int room =
        columns[lane.rounds.last].right - columns[lane.rounds.first].left;
    usesLetters |= lanesAreHeadings
                       ? widthOf(name, kLaneHeadingFont) > room + kOverhang
                       : widthOf(name, kStepLabelFont) > kWidestLaneLabel;
    lane.tag = name;
    byStart.emplace(lane.rounds.first, &lane);
  }
  usesLetters &= hasLanes();
  if (!usesLetters)
    return;
  for (int i = 0; auto [start, lane] : byStart) {
    lane->tag = concat(char('A' + i % kLetters),
                       i < kLetters ? "" : concat(i / kLetters));
    ++i;
  }
}

void Captions::drawHeadings(Page &page, const std::vector<Column> &columns) {
  auto head = [&](Rounds rounds, std::string_view text, const Svg::Font &font) {
    int left = columns[rounds.first].left, right = columns[rounds.last].right;
    int middle = (left + right) / 2, y = page.y + kHeadingHeight / 2;
    int half = widthOf(text, font) / 2 + 4;
    page.svg.text({middle, y + 4}, text, font);
    if (rounds.first == rounds.last || middle - half <= left)
      return;
    page.svg.line({{left, y + 5}, {left, y}, {middle - half, y}}, {kRule});
    page.svg.line({{right, y + 5}, {right, y}, {middle + half, y}}, {kRule});
  };
  assignTags(columns);
  if (hasLanes() && lanesAreHeadings) {
    for (const auto &[name, lane] : lanes)
      head(lane.rounds, lane.tag, kLaneHeadingFont);
    page.y += kHeadingHeight;
  }
  if (stepsAreHeadings) {
    for (const auto &[name, lane] : lanes)
      for (const auto &[number, rounds] : lane.steps)
        head(rounds, concat("step ", number), kStepHeadingFont);
    page.y += kHeadingHeight;
  }
}

std::string Captions::labelOf(std::string_view name, uint32_t step) const {
  if (stepsAreHeadings)
    return {};
  if (lanesAreHeadings)
    return concat("step ", step);
  const NamedLane &lane = lanes.at(name);
  return lane.steps.size() > 1 ? concat(lane.tag, ' ', step) : lane.tag;
}

void Captions::explain(Page &page) const {
  constexpr Svg::Font kTagFont{11, kInk, true, "start"};
  auto add = [&](std::string_view sample, std::string_view meaning) {
    Svg::Point at = page.addKey(widthOf(sample, kTagFont), meaning);
    page.svg.text({at.x, at.y + 4}, sample, kTagFont);
  };
  std::map<std::pair<size_t, std::string_view>, std::string_view> byLetter;
  for (const auto &[name, lane] : lanes)
    if (usesLetters)
      byLetter[{lane.tag.size(), lane.tag}] = name;
  if (usesLetters)
    page.endKey();
  for (const auto &[tag, name] : byLetter)
    add(tag.second, concat("lane ", name));
  for (const auto &[name, lane] : lanes)
    if (!lanesAreHeadings && lane.steps.size() > 1) {
      uint32_t step = lane.steps.rbegin()->first;
      return add(labelOf(name, step),
                 concat("step ", step, " of lane ", lane.tag));
    }
}

} // namespace ccc::draw
