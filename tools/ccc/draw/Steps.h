// Ranks against steps: what each rank holds in each round, and the messages.

#ifndef CCC_TOOLS_CCC_DRAW_STEPS_H
#define CCC_TOOLS_CCC_DRAW_STEPS_H

#include "tools/ccc/draw/Chips.h"

#include <tuple>

namespace ccc::draw {

/// The room for the names of ranks, from the page's left edge.
int leftOfRanks(const Shape &shape);
/// A rank's name, and a ground for every other one, between two heights.
void drawRankBand(Page &page, const Shape &shape, uint32_t rank, int top,
                  int bottom);
/// A numbered disc, which ties a place to a note.
void drawBadge(Svg &svg, Svg::Point centre, size_t number);

class StepsView {
public:
  /// The flow must outlive it.
  explicit StepsView(const Flow &flow);

  int leastWidth() const;
  /// Marks the evidence, which may be empty.
  void draw(Page &page, const prover::Evidence &evidence);

private:
  /// A rank, a lane, and a round or a step.
  using Key = std::tuple<uint32_t, uint32_t, uint32_t>;
  /// The rows of one lane in one round.
  struct Cell {
    std::vector<uint32_t> rows;
    std::vector<Chip> chips;
    Svg::Point centre, half;

    int left() const { return centre.x - half.x; }
    int right() const { return centre.x + half.x; }
  };
  struct Rounds {
    uint32_t first = kNone, last = 0;

    void add(uint32_t round) {
      first = std::min(first, round);
      last = std::max(last, round);
    }
  };

  void gatherCells();
  void sizeCells();
  void assignTracks();
  void place(const Page &page);
  Key keyOf(prover::Spot spot) const;

  void drawGrid(Page &page) const;
  void drawSteps(Svg &svg) const;
  void drawMessages(Svg &svg) const;
  void drawCell(Svg &svg, const Key &key, const Cell &cell) const;
  void drawHop(Svg &svg, const Cell &from, const Cell &to, Svg::Pen pen) const;
  void drawWait(Svg &svg, const Cell &from, const Cell &to) const;
  void drawMarks(Svg &svg, const prover::Evidence &evidence) const;
  void drawKey(Page &page, const prover::Evidence &evidence) const;

  const Flow &flow;
  std::map<Key, Cell> cells;
  std::map<Key, Rounds> steps;
  /// For each step number. Empty unless those share no round, and can so head
  /// the columns.
  std::map<uint32_t, Rounds> headings;
  bool namesLanes = false;
  /// By rank and lane. Lanes that never overlap share one.
  std::map<std::pair<uint32_t, uint32_t>, int> trackOf;
  std::vector<int> tracksOfRank;
  int trackHeight = 0, leastGap = 0;
  /// For each round.
  std::vector<int> widths, centres;
  /// For each rank, and then the bottom.
  std::vector<int> tops;
};

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_STEPS_H
