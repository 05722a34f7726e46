// How data looks: a small square for each chunk, in that chunk's colour.

#ifndef CCC_TOOLS_CCC_DRAW_CHIPS_H
#define CCC_TOOLS_CCC_DRAW_CHIPS_H

#include "tools/ccc/draw/Flow.h"
#include "tools/ccc/draw/Page.h"

namespace ccc::draw {

inline constexpr int kChipSize = 22;

struct Chip {
  Piece piece;
  bool isStored = false;
  /// In place of data: a signal, or a link that is never used.
  std::string label;
  bool neverRuns = false;
};

/// Grey for what was never written.
Shades shadesOf(const Flow &flow, uint32_t chunk);
/// The colours that all have, or else grey.
Shades shadesOf(const Flow &flow, std::span<const Piece> pieces);

/// Adds what a row shows.
void addChips(const Flow &flow, prover::Spot spot, std::vector<Chip> &chips);
/// Orders them, and keeps one of those that show the same.
void sortChips(std::vector<Chip> &chips);
void drawChip(Svg &svg, const Flow &flow, const Chip &chip, Svg::Point corner);
/// "chunk 2 of ranks 0, 1".
std::string describe(const Flow &flow, const Piece &piece);
/// Adds to the page's key what each kind among these chips means.
void explainChips(Page &page, const Flow &flow, std::span<const Chip> chips);

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_CHIPS_H
