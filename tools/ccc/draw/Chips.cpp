#include "tools/ccc/draw/Chips.h"

#include "format/prover/Report.h"

#include <algorithm>
#include <bit>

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
  auto add = [&](Chip chip) {
    auto same = std::ranges::find_if(chips, [&](const Chip &other) {
      return other.piece == chip.piece && other.label == chip.label;
    });
    if (same == chips.end())
      chips.push_back(std::move(chip));
    else
      same->isStored |= chip.isStored;
  };
  const Transfer &transfer = flow.at(spot);
  if (transfer.fate == Transfer::Fate::NeverRuns) {
    const Plan &plan = flow.subject.plans[spot.rank];
    const Row &row = plan.rows[spot.row];
    for (Range side : {row.sources, row.destinations})
      for (const Operand &operand : side.of(plan.operands))
        if (operand.isLink()) {
          const LinkEnd &end = plan.links[operand.link];
          add({.label = concat(end.direction == Direction::Send ? 's' : 'r',
                               end.peer),
               .neverRuns = true});
        }
  } else if (transfer.pieces.empty()) {
    add({.label = "•"});
  } else if (!transfer.isInternal) {
    for (const Piece &piece : transfer.pieces)
      add({piece, transfer.storesOutput});
  }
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
  while (font.size > 6 && widthOf(label, font) > kChipSize - 2)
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

void explainChips(Page &page, const Flow &flow) {
  auto explain = [&](const Chip &chip, std::string_view meaning) {
    Svg::Point at = page.addKey(kChipSize, meaning);
    drawChip(page.svg, flow, chip, {at.x, at.y - kChipSize / 2});
  };
  auto anyTransfer = [&](auto holds) {
    return std::ranges::any_of(flow.transfers, [&](const auto &ofRank) {
      return std::ranges::any_of(ofRank, holds);
    });
  };
  uint32_t ranks = flow.subject.ranks();
  Piece whole{0, kNone, ~uint64_t{0} >> (64 - ranks)};
  if (flow.subject.traits.reduces) {
    if (ranks > 1)
      explain({{0, kNone, 1}}, "chunk 0 of one rank");
    explain({whole}, "its sum over all ranks");
  } else if (isAllToAll(flow)) {
    whole.ranks = uint64_t{1} << (ranks - 1);
    explain({whole}, concat("from rank ", ranks - 1,
                            ", in the colour of the rank that it is for"));
  } else if (flow.chunks() > 0) {
    explain({whole}, "chunk 0");
  }
  if (flow.chunks() > 0)
    explain({whole, /*isStored=*/true}, "stored in %out");
  if (anyTransfer([](const Transfer &each) {
        return each.fate == Transfer::Fate::Runs && each.pieces.empty();
      }))
    explain({.label = "•"}, "a signal, or the wait for one");
  if (anyTransfer([](const Transfer &each) {
        return each.fate == Transfer::Fate::NeverRuns;
      })) {
    explain({.label = "r1", .neverRuns = true}, "never receives from rank 1");
    explain({.label = "s1", .neverRuns = true}, "never sends to it");
  }
}

} // namespace ccc::draw
