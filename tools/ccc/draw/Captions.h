// The names of steps and lanes in a picture. They head the columns where all
// ranks agree on them, and otherwise stand above each step.

#ifndef CCC_TOOLS_CCC_DRAW_CAPTIONS_H
#define CCC_TOOLS_CCC_DRAW_CAPTIONS_H

#include "tools/ccc/draw/Flow.h"
#include "tools/ccc/draw/Page.h"

#include <algorithm>

namespace ccc::draw {

inline constexpr Svg::Font kStepLabelFont{10, kSoftInk, false, "start"};

struct Rounds {
  uint32_t first = kNone, last = 0;

  void add(uint32_t round) {
    first = std::min(first, round);
    last = std::max(last, round);
  }
};

/// Where a round is on the page.
struct Column {
  int left = 0, right = 0;
};

class Captions {
public:
  /// The flow must outlive it.
  explicit Captions(const Flow &flow);

  bool hasLanes() const { return lanes.size() > 1; }
  /// Whether any step has a label of its own.
  bool labelsSteps() const { return !stepsAreHeadings; }
  /// Moves the page below the headings. Before the other two.
  void drawHeadings(Page &page, const std::vector<Column> &columns);
  /// Empty if the headings say it all.
  std::string labelOf(std::string_view lane, uint32_t step) const;
  /// Adds the labels' meaning to the page's key.
  void explain(Page &page) const;

private:
  struct NamedLane {
    Rounds rounds;
    std::map<uint32_t, Rounds> steps;
    /// Its name, or a letter if some lane's name is too long for its place.
    std::string tag;
  };

  void assignTags(const std::vector<Column> &columns);

  std::map<std::string_view, NamedLane> lanes;
  bool lanesAreHeadings = false, stepsAreHeadings = false, usesLetters = false;
};

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_CAPTIONS_H
