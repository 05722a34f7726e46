#include "tools/ccc/draw/Chips.h"

#include "format/prover/Report.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace ccc::draw {

static bool isAllToAll(const Flow &flow) {
  return isPerRank(flow.subject.traits.input) &&
         isPerRank(flow.subject.traits.output);
}

Shades shadesOf(const Flow &flow, uint32_t chunk) {
  if (chunk == kNone)
    return {"#ffffff", "#dfe3e9", std::string(kSoftInk)};
  return isAllToAll(flow)
             ? shadesOf(chunk / flow.subject.parts, flow.subject.ranks())
             : shadesOf(chunk, flow.chunks());
}

Shades shadesOf(const Flow &flow, std::span<const Piece> pieces) {
  Shades first = shadesOf(flow, pieces.empty() ? kNone : pieces[0].chunk);
  for (const Piece &piece : pieces)
    if (shadesOf(flow, piece.chunk).full != first.full)
      return shadesOf(flow, kNone);
  return first;
}

void addChips(const Flow &flow, prover::Spot spot, std::vector<Chip> &chips) {
  const Transfer &transfer = flow.at(spot);
  if (transfer.fate == Transfer::Fate::NeverRuns) {
    const Plan &plan = flow.subject.plans[spot.rank];
    const Row &row = plan.rows[spot.row];
    for (Range side : {row.sources, row.destinations})
      for (const Operand &operand : side.of(plan.operands))
        if (operand.isLink()) {
          const LinkEnd &end = plan.links[operand.link];
          chips.push_back(
              {.label = concat(end.direction == Direction::Send ? 's' : 'r',
                               end.peer),
               .neverRuns = true});
        }
  } else if (transfer.pieces.empty()) {
    chips.push_back({.label = "•"});
  } else if (!transfer.isInternal) {
    for (const Piece &piece : transfer.pieces)
      chips.push_back({piece, transfer.storesOutput});
  }
}

void sortChips(std::vector<Chip> &chips) {
  auto looks = [](const Chip &chip) {
    return std::tie(chip.piece, chip.label);
  };
  // Of equals, one that is stored comes first and stays.
  std::ranges::sort(chips, {}, [&](const Chip &chip) {
    return std::pair(looks(chip), !chip.isStored);
  });
  chips.erase(std::ranges::unique(chips, {}, looks).begin(), chips.end());
}

static std::string labelOf(const Flow &flow, const Chip &chip) {
  const Piece &piece = chip.piece;
  if (piece.chunk == kNone)
    return chip.label.empty() && !chip.neverRuns ? "?" : chip.label;
  if (isAllToAll(flow))
    return concat(std::countr_zero(piece.ranks));
  return piece.stray == kNone ? concat(piece.chunk)
                              : concat(piece.chunk, '+', piece.stray);
}

void drawChip(Svg &svg, const Flow &flow, const Chip &chip, Svg::Point corner) {
  constexpr int kRadius = 3;
  const Piece &piece = chip.piece;
  Shades shades = shadesOf(flow, piece.chunk);
  int level = piece.chunk == kNone ? 0 : kChipSize;
  if (flow.subject.traits.reduces)
    level = kChipSize * std::popcount(piece.ranks) / int(flow.subject.ranks());
  Svg::Point size{kChipSize, kChipSize};
  if (level < kChipSize)
    svg.bar(corner, size, shades.pale, {}, kRadius);
  int top = corner.y + kChipSize - level;
  if (level > 0)
    svg.bar({corner.x, top}, {kChipSize, level}, shades.full, {}, kRadius - 1);
  if (piece.stray != kNone)
    svg.bar({corner.x + kChipSize / 2, top}, {kChipSize / 2, level},
            shadesOf(flow, piece.stray).full);
  svg.bar(corner, size, "none",
          chip.isStored ? Svg::Pen{kInk, 2}
                        : Svg::Pen{shades.dark, 1, chip.neverRuns},
          kRadius);
  std::string label = labelOf(flow, chip);
  Svg::Font font{12, chip.neverRuns ? kSoftInk : kInk};
  while (font.size > 6 && widthOf(label, font) > kChipSize - 6)
    --font.size;
  svg.text({corner.x + kChipSize / 2, corner.y + kChipSize / 2 + font.size / 3},
           label, font);
}

std::string describe(const Flow &flow, const Piece &piece) {
  if (piece.chunk == kNone)
    return "nothing that was written";
  std::vector<uint32_t> ranks;
  for (uint32_t rank = 0; rank < flow.subject.ranks(); ++rank)
    if (piece.ranks >> rank & 1)
      ranks.push_back(rank);
  return concat("chunk ", piece.chunk,
                piece.stray == kNone ? "" : concat(" and chunk ", piece.stray),
                " of ", prover::nameOfRanks(ranks));
}

void explainChips(Page &page, const Flow &flow, std::span<const Chip> chips) {
  // The first chip of a kind is its sample.
  auto explain = [&](auto isOfKind, auto meaningOf) {
    auto sample = std::ranges::find_if(chips, isOfKind);
    if (sample == chips.end())
      return;
    Svg::Point at = page.addKey(kChipSize, meaningOf(*sample));
    drawChip(page.svg, flow, *sample, {at.x, at.y - kChipSize / 2});
  };
  auto isData = [](const Chip &chip) {
    return chip.piece.chunk != kNone && chip.piece.stray == kNone;
  };
  bool isExplained = false;
  auto meaningOfData = [&](const Chip &chip) -> std::string {
    const Piece &piece = chip.piece;
    bool reduces = flow.subject.traits.reduces;
    if (std::exchange(isExplained, true) && !reduces)
      return "stored in %out";
    std::string text = concat("chunk ", piece.chunk);
    if (isAllToAll(flow))
      text = concat("from rank ", std::countr_zero(piece.ranks),
                    ", in the colour of the rank that it is for");
    else if (reduces)
      text += concat(" from ", std::popcount(piece.ranks), " of ",
                     counted(flow.subject.ranks(), "rank"));
    return chip.isStored ? text + ", stored in %out" : text;
  };
  for (bool isStored : {false, true})
    explain(
        [&](const Chip &chip) {
          return isData(chip) && chip.isStored == isStored;
        },
        meaningOfData);
  explain([](const Chip &chip) { return chip.piece.stray != kNone; },
          [](const Chip &chip) {
            return concat("chunks ", chip.piece.chunk, " and ",
                          chip.piece.stray, ", mixed up");
          });
  for (auto [mark, meaning] : {std::pair{"?", "never written"},
                               {"•", "a signal, or the wait for one"},
                               {"+", "more chunks"},
                               {"r", "never receives from rank "},
                               {"s", "never sends to rank "}})
    explain(
        [&](const Chip &chip) { return labelOf(flow, chip).starts_with(mark); },
        [&](const Chip &chip) {
          return concat(meaning, chip.neverRuns ? chip.label.substr(1) : "");
        });
}

} // namespace ccc::draw
