#include "tools/ccc/draw/Steps.h"

#include <algorithm>
#include <filesystem>
#include <numeric>

namespace ccc::draw {

constexpr int kChipPitch = kChipSize + 3;
/// A cell with more ends in a count of the rest.
constexpr size_t kMostChipsInCell = 16;
/// Between a step's frame and its chips.
constexpr int kPadding = 4;
constexpr int kStepLabelHeight = 11;
constexpr int kWidestGap = 180;

int leftOfRanks(const Shape &shape) {
  return Page::kMargin + (shape.nodeOf.empty() ? 58 : 104);
}

void drawRankBand(Page &page, const Shape &shape, uint32_t rank, int top,
                  int bottom, bool isAtFault) {
  int baseline = (top + bottom) / 2 + 4;
  if (rank % 2 == 0)
    page.svg.bar({Page::kMargin, top},
                 {page.right() - Page::kMargin, bottom - top}, kBand);
  page.svg.text({leftOfRanks(shape) - 52, baseline}, concat("rank ", rank),
                {12, isAtFault ? kFault : kInk, isAtFault, "start"});
  const std::vector<uint32_t> &nodeOf = shape.nodeOf;
  if (nodeOf.empty() || (rank > 0 && nodeOf[rank] == nodeOf[rank - 1]))
    return;
  page.svg.text({Page::kMargin + 4, baseline}, concat("node ", nodeOf[rank]),
                {11, kSoftInk, true, "start"});
  if (rank > 0)
    page.svg.line({{Page::kMargin, top}, {page.right(), top}},
                  {kSoftInk, 1, /*isDashed=*/true});
}

void drawBadge(Svg &svg, Svg::Point centre, size_t number) {
  svg.disc(centre, 8, kFault);
  svg.text({centre.x, centre.y + 4}, concat(number), {11, "#ffffff", true});
}

StepsView::StepsView(const Flow &flow)
    : flow(flow), captions(flow), widths(flow.rounds) {
  constexpr int kMostTracks = 48, kMostTracksOfRank = 4;
  gatherCells();
  assignTracks();
  mergesLanes =
      std::accumulate(tracksOfRank.begin(), tracksOfRank.end(), 0) >
      std::max(kMostTracks, kMostTracksOfRank * int(flow.subject.ranks()));
  if (mergesLanes) {
    gatherCells();
    assignTracks();
  }
  sizeCells();
}

StepsView::Key StepsView::keyOf(prover::Spot spot) const {
  return {spot.rank, mergesLanes ? 0 : flow.at(spot).lane, flow.at(spot).round};
}

void StepsView::gatherCells() {
  cells.clear();
  steps.clear();
  for (uint32_t rank = 0; rank < flow.subject.ranks(); ++rank)
    for (uint32_t row = 0; row < flow.transfers[rank].size(); ++row) {
      const Transfer &transfer = flow.at({rank, row});
      if (transfer.fate == Transfer::Fate::GuardedOut)
        continue;
      Cell &cell = cells[keyOf({rank, row})];
      cell.rows.push_back(row);
      addChips(flow, {rank, row}, cell.chips);
      steps[mergesLanes ? keyOf({rank, row})
                        : Key{rank, transfer.lane, transfer.step}]
          .add(transfer.round);
    }
}

void StepsView::sizeCells() {
  // Many ranks make a tall picture, so their cells grow sideways.
  int mostInLine = flow.subject.ranks() > 6 ? 8 : 4;
  int tallest = 0;
  for (auto &[key, cell] : cells) {
    auto [rank, lane, round] = key;
    if (cell.chips.empty())
      cell.chips.push_back({.neverRuns = true});
    sortChips(cell.chips);
    if (size_t count = cell.chips.size(); count > kMostChipsInCell) {
      cell.chips.resize(kMostChipsInCell - 1);
      cell.chips.push_back({.label = concat('+', count - cell.chips.size())});
    }
    int count = static_cast<int>(cell.chips.size());
    int lines = (count + mostInLine - 1) / mostInLine;
    int across = (count + lines - 1) / lines;
    auto halfOf = [](int chips) {
      return ((chips - 1) * kChipPitch + kChipSize + 1) / 2 + kPadding;
    };
    cell.half = {halfOf(across), halfOf(lines)};
    widths[round] = std::max(widths[round], 2 * cell.half.x);
    tallest = std::max(tallest, 2 * cell.half.y);
  }
  trackHeight = tallest + 14 + (labelsSteps() ? kStepLabelHeight / 2 : 0);
  // Messages cross more ranks in a taller picture, and need room to slant.
  leastGap = std::min(32 + 3 * int(flow.subject.ranks()), 80);
}

void StepsView::assignTracks() {
  tracksOfRank.clear();
  std::vector<std::map<uint32_t, Rounds>> lanes(flow.subject.ranks());
  for (const auto &[key, cell] : cells)
    lanes[std::get<0>(key)][std::get<1>(key)].add(std::get<2>(key));
  for (uint32_t rank = 0; rank < lanes.size(); ++rank) {
    std::multimap<uint32_t, uint32_t> byStart;
    for (const auto &[lane, rounds] : lanes[rank])
      byStart.emplace(rounds.first, lane);
    std::vector<uint32_t> freeFrom{0};
    for (auto [start, lane] : byStart) {
      size_t track = 0;
      while (track < freeFrom.size() && freeFrom[track] > start)
        ++track;
      freeFrom.resize(std::max(freeFrom.size(), track + 1));
      freeFrom[track] = lanes[rank][lane].last + 1;
      trackOf[{rank, lane}] = static_cast<int>(track);
    }
    tracksOfRank.push_back(static_cast<int>(freeFrom.size()));
  }
}

int StepsView::leastWidth() const {
  return leftOfRanks(flow.subject.shape) + Page::kMargin +
         std::accumulate(widths.begin(), widths.end(), 0) +
         leastGap * int(flow.rounds);
}

void StepsView::place(Page &page) {
  gap = std::min(kWidestGap, leastGap + (page.width - leastWidth()) /
                                            int(std::max(flow.rounds, 1U)));
  int x = leftOfRanks(flow.subject.shape) + gap / 2;
  std::vector<Column> columns;
  for (int width : widths) {
    columns.push_back({x, x + width});
    x += width + gap;
  }
  page.y += 12;
  if (!mergesLanes)
    captions.drawHeadings(page, columns);
  tops = {page.y};
  for (int tracks : tracksOfRank)
    tops.push_back(tops.back() + tracks * trackHeight);
  for (auto &[key, cell] : cells) {
    auto [rank, lane, round] = key;
    cell.centre = {columns[round].left + widths[round] / 2,
                   tops[rank] + trackOf[{rank, lane}] * trackHeight +
                       trackHeight / 2 + (labelsSteps() ? 4 : 0)};
    cell.column = columns[round];
    centres.emplace(cell.centre.y, cell.centre.x);
  }
}

bool StepsView::isBlocked(const Cell &from, const Cell &to) const {
  auto [left, right] = std::minmax(from.centre.x, to.centre.x);
  auto next = centres.upper_bound({to.centre.y, left});
  return next != centres.end() && *next < std::pair(to.centre.y, right);
}

void StepsView::drawSteps(Svg &svg) const {
  for (const auto &[key, rounds] : steps) {
    auto [rank, lane, number] = key;
    const Cell &first = cells.at({rank, lane, rounds.first});
    const Cell &last = cells.at({rank, lane, rounds.last});
    int half = 0;
    for (auto cell = cells.find({rank, lane, rounds.first});
         cell != cells.upper_bound({rank, lane, rounds.last}); ++cell)
      half = std::max(half, cell->second.half.y);
    Svg::Point corner{first.left(), first.centre.y - half};
    svg.bar(corner, {last.right() - first.left(), 2 * half}, "#ffffff", {kRule},
            6);
    if (labelsSteps())
      svg.text(
          {corner.x + 1, corner.y - 3},
          captions.labelOf(flow.subject.plans[rank].lanes[lane].name, number),
          kStepLabelFont);
  }
}

void StepsView::drawHop(Svg &svg, const Cell &from, const Cell &to,
                        Svg::Pen pen) const {
  // Those from above and from below meet a cell apart.
  int drop = to.centre.y - from.centre.y;
  int lean = std::clamp(drop / 14, -8, 8);
  Svg::Point start{from.right() - kPadding, from.centre.y + lean};
  Svg::Point end{to.left(), to.centre.y - lean};
  auto bend = [](Svg::Point left, Svg::Point right) {
    int pull = (right.x - left.x) * 2 / 5;
    return std::array{left, Svg::Point{left.x + pull, left.y},
                      Svg::Point{right.x - pull, right.y}, right};
  };
  // One that waits for some rounds changes ranks at once, and then runs along
  // its receiver's track or beside it, so that it passes through no cell.
  if (int arrival = from.column.right + gap; arrival < to.column.left) {
    int y = end.y;
    if (isBlocked(from, to))
      y = to.centre.y + (drop > 0 ? -1 : 1) * (trackHeight / 2 - 2);
    svg.curve(bend(start, {arrival, y}), pen);
    start = {to.column.left - gap, y};
    svg.line({{arrival, y}, start}, pen);
  }
  svg.arrow(bend(start, end), pen);
}

void StepsView::drawMessages(Svg &svg) {
  std::map<std::pair<Key, Key>, std::vector<Piece>> hops;
  for (const auto &[key, cell] : cells)
    for (uint32_t row : cell.rows) {
      const Transfer &transfer = flow.at({std::get<0>(key), row});
      for (const Message &message : transfer.messages) {
        if (message.row != kNone) {
          auto &pieces = hops[{key, keyOf({message.peer, message.row})}];
          pieces.insert(pieces.end(), transfer.pieces.begin(),
                        transfer.pieces.end());
          continue;
        }
        showsLoss = true;
        Cell nobody{.centre = {cell.right() + Page::kMargin * 3 / 2,
                               tops[message.peer] + trackHeight / 2}};
        drawHop(svg, cell, nobody, {kSoftInk, 1, /*isDashed=*/true});
      }
    }
  showsMessage = !hops.empty();
  bool isCrowded = hops.size() > 2 * cells.size();
  for (const auto &[ends, pieces] : hops)
    drawHop(svg, cells.at(ends.first), cells.at(ends.second),
            {shadesOf(flow, pieces).dark, isCrowded ? 1 : 2});
}

void StepsView::drawCell(Svg &svg, const Key &key, const Cell &cell) const {
  auto [rank, lane, round] = key;
  const Plan &plan = flow.subject.plans[rank];
  SourceLocation at =
      flow.subject.program.locate(plan.rows[cell.rows.back()].site);
  std::string tip = concat(
      "rank ", rank, ", step ", flow.at({rank, cell.rows[0]}).step,
      captions.hasLanes() ? " of lane " + plan.lanes[lane].name : "", " (",
      std::filesystem::path(at.file).filename().string(), ':', at.line, ')');
  if (mergesLanes)
    tip = concat("rank ", rank, ", round ", round);
  for (const Chip &chip : cell.chips)
    if (chip.label.empty() && !chip.neverRuns)
      tip += concat("; ", describe(flow, chip.piece));
  svg.beginGroup(tip);
  Svg::Point first{cell.left() + kPadding,
                   cell.centre.y - cell.half.y + kPadding};
  Svg::Point corner = first;
  for (const Chip &chip : cell.chips) {
    if (corner.x + kChipSize > cell.right())
      corner = {first.x, corner.y + kChipPitch};
    drawChip(svg, flow, chip, corner);
    corner.x += kChipPitch;
  }
  svg.endGroup();
}

/// Upwards on the right and downwards on the left, so that a cycle is a loop.
void StepsView::drawWait(Svg &svg, const Cell &from, const Cell &to) const {
  int drop = to.centre.y - from.centre.y;
  if (drop == 0 && isBlocked(from, to)) {
    int top = from.centre.y - std::max(from.half.y, to.half.y);
    return svg.arrow({Svg::Point{from.centre.x, top},
                      {from.centre.x, top - 18},
                      {to.centre.x, top - 18},
                      {to.centre.x, top}},
                     {kFault, 2});
  }
  int side = drop > 0 ? -1 : 1;
  int reach = side * std::min(24 + std::abs(drop) / 8, leastGap);
  Svg::Point start{from.centre.x + side * from.half.x,
                   from.centre.y - 4 * side};
  Svg::Point end{to.centre.x + side * (to.half.x + 1), to.centre.y + 4 * side};
  // Between rounds it takes the short way.
  int back = reach;
  if (from.centre.x != to.centre.x) {
    side = to.centre.x > from.centre.x ? 1 : -1;
    start.x = from.centre.x + side * from.half.x;
    end.x = to.centre.x - side * to.half.x;
    reach = (end.x - start.x) / 2;
    back = -reach;
  }
  svg.arrow({start, {start.x + reach, start.y}, {end.x + back, end.y}, end},
            {kFault, 2});
}

void StepsView::drawMarks(Svg &svg, const prover::Evidence &evidence) {
  // A row that its guard stops has no cell.
  auto areApart = [&](const Key &from, const Key &to) {
    return from != to && cells.contains(from) && cells.contains(to);
  };
  std::set<Key> marked;
  for (const std::vector<prover::Spot> &path : evidence.paths)
    for (size_t i = 0; i < path.size(); ++i) {
      Key from = keyOf(path[i]), to = keyOf(path[i > 0 ? i - 1 : 0]);
      marked.insert(from);
      if (!areApart(from, to))
        continue;
      drawHop(svg, cells.at(from), cells.at(to), {kFault, 3});
      showsPath = true;
    }
  const std::vector<prover::Spot> &cycle = evidence.cycle;
  for (size_t i = 0; i < cycle.size(); ++i) {
    Key from = keyOf(cycle[i]), to = keyOf(cycle[(i + 1) % cycle.size()]);
    marked.insert(from);
    if (!areApart(from, to))
      continue;
    drawWait(svg, cells.at(from), cells.at(to));
    showsWait = true;
  }
  if (evidence.place)
    marked.insert(keyOf(*evidence.place));
  std::multimap<Key, size_t> badges;
  for (const auto &[note, spot] : evidence.notes)
    marked.insert(badges.emplace(keyOf(spot), badges.size() + 1)->first);
  for (const Key &key : marked) {
    if (!cells.contains(key))
      continue;
    const Cell &cell = cells.at(key);
    int top = cell.centre.y - cell.half.y, x = cell.right();
    svg.bar({cell.left(), top}, {2 * cell.half.x, 2 * cell.half.y}, "none",
            {kFault, 2}, 6);
    for (auto [badge, end] = badges.equal_range(key); badge != end; ++badge)
      drawBadge(svg, {std::exchange(x, x + 17), top}, badge->second);
  }
}

void StepsView::drawKey(Page &page) const {
  auto explain = [&](bool isShown, Svg::Pen pen, std::string_view meaning) {
    if (!isShown)
      return;
    Svg::Point at = page.addKey(24, meaning), end{at.x + 24, at.y};
    page.svg.arrow({at, at, {at.x + 12, at.y}, end}, pen);
  };
  std::vector<Chip> chips;
  for (const auto &[key, cell] : cells)
    chips.insert(chips.end(), cell.chips.begin(), cell.chips.end());
  explainChips(page, flow, chips);
  explain(showsMessage, {kSoftInk, 2}, "a message");
  explain(showsLoss, {kSoftInk, 1, /*isDashed=*/true}, "never received");
  explain(showsPath, {kFault, 3}, "the path to the wrong output");
  explain(showsWait, {kFault, 2}, "waits for");
  if (!mergesLanes)
    captions.explain(page);
  page.endKey();
  if (mergesLanes)
    page.write(
        "The lanes of a rank are too many to draw apart, and share its line.",
        kRemarkFont);
}

void StepsView::draw(Page &page, const std::optional<Refutation> &refutation) {
  place(page);
  for (uint32_t rank = 0; rank < flow.subject.ranks(); ++rank)
    drawRankBand(page, flow.subject.shape, rank, tops[rank], tops[rank + 1],
                 refutation && refutation->rank == rank);
  drawSteps(page.svg);
  drawMessages(page.svg);
  for (const auto &[key, cell] : cells)
    drawCell(page.svg, key, cell);
  if (refutation)
    drawMarks(page.svg, refutation->evidence);
  page.y = tops.back() + 10;
  drawKey(page);
}

} // namespace ccc::draw
