// Ranks against steps: what each rank holds in each round, and the messages.

#ifndef CCC_TOOLS_CCC_DRAW_STEPS_H
#define CCC_TOOLS_CCC_DRAW_STEPS_H

#include "format/prover/Prover.h"
#include "tools/ccc/draw/Captions.h"
#include "tools/ccc/draw/Chips.h"

#include <set>
#include <tuple>

namespace ccc::draw {

/// The room for the names of ranks, from the page's left edge.
int leftOfRanks(const Shape &shape);
/// A rank's name, and a ground for every other one, between two heights.
void drawRankBand(Page &page, const Shape &shape, uint32_t rank, int top,
                  int bottom, bool isAtFault = false);
/// A numbered disc, which ties a place to a note.
void drawBadge(Svg &svg, Svg::Point centre, size_t number);

class StepsView {
public:
  /// The flow must outlive it.
  explicit StepsView(const Flow &flow);

  int leastWidth() const;
  void draw(Page &page, const std::optional<Refutation> &refutation);

private:
  /// A rank, a lane, and a round or a step.
  using Key = std::tuple<uint32_t, uint32_t, uint32_t>;
  /// The rows of one lane in one round.
  struct Cell {
    std::vector<uint32_t> rows;
    std::vector<Chip> chips;
    Svg::Point centre, half;
    Column column;

    int left() const { return centre.x - half.x; }
    int right() const { return centre.x + half.x; }
  };

  bool labelsSteps() const { return !mergesLanes && captions.labelsSteps(); }
  void gatherCells();
  void sizeCells();
  void assignTracks();
  /// Draws the headings too.
  void place(Page &page);
  Key keyOf(prover::Spot spot) const;
  /// Whether a cell of `to`'s track lies in a round between the two.
  bool isBlocked(const Cell &from, const Cell &to) const;

  void drawSteps(Svg &svg) const;
  void drawMessages(Svg &svg);
  void drawCell(Svg &svg, const Key &key, const Cell &cell) const;
  void drawHop(Svg &svg, const Cell &from, const Cell &to, Svg::Pen pen) const;
  void drawWait(Svg &svg, const Cell &from, const Cell &to) const;
  void drawMarks(Svg &svg, const prover::Evidence &evidence);
  void drawKey(Page &page) const;

  const Flow &flow;
  std::map<Key, Cell> cells;
  std::map<Key, Rounds> steps;
  Captions captions;
  /// All lanes of a rank count as lane 0, and steps have no names.
  bool mergesLanes = false;
  /// By rank and lane. Lanes that never overlap share one.
  std::map<std::pair<uint32_t, uint32_t>, int> trackOf;
  std::vector<int> tracksOfRank;
  int trackHeight = 0, leastGap = 0, gap = 0;
  /// Of all cells, as y and x.
  std::set<std::pair<int, int>> centres;
  /// For each round.
  std::vector<int> widths;
  /// For each rank, and then the bottom.
  std::vector<int> tops;
  /// Which arrows were drawn, and so need a key.
  bool showsMessage = false, showsLoss = false, showsPath = false,
       showsWait = false;
};

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_STEPS_H
