// A picture that is filled from top to bottom, and the colours that all share.

#ifndef CCC_TOOLS_CCC_DRAW_PAGE_H
#define CCC_TOOLS_CCC_DRAW_PAGE_H

#include "tools/ccc/Svg.h"

#include <cstdint>
#include <vector>

namespace ccc::draw {

inline constexpr std::string_view kInk = "#1f2937", kSoftInk = "#5b6472",
                                  kRule = "#cbd2dc", kBand = "#f3f5f8",
                                  kFault = "#d1152b";
inline constexpr Svg::Font kTitleFont{18, kInk, true, "start"},
    kHeadingFont{14, kInk, true, "start"}, kProseFont{13, kInk, false, "start"},
    kRemarkFont{12, kSoftInk, false, "start"}, kTickFont{11, kSoftInk};

struct Shades {
  std::string pale, full, dark;
};
/// The colours of one of `count` things. None is red, which marks faults.
Shades shadesOf(uint32_t index, uint32_t count);

/// An estimate that is seldom too small.
int widthOf(std::string_view text, const Svg::Font &font);
/// Multiples of 1, 2 or 5 times a power of ten, from 0 to at most `most`.
std::vector<double> roundTicks(double most, int about);
/// With at most three digits that matter: "0.25", "12.3", "1230".
std::string spellNumber(double number);
/// "250 ns", "12.3 µs".
std::string spellSeconds(double seconds);
/// "8 B", "4 KiB", "1.5 MiB".
std::string spellBytes(double bytes);

struct Page {
  static constexpr int kMargin = 20;

  /// Wraps the text to the page, and moves below it.
  void write(std::string_view text, const Svg::Font &font, int indent = 0);
  /// Room for a sample of `sampleWidth` and its label in a line of such, which
  /// `endKey` ends. Returns the middle of the sample's left edge.
  Svg::Point addKey(int sampleWidth, std::string_view label);
  void endKey();
  std::string finish(std::string_view title) const;

  int right() const { return width - kMargin; }

  int width = 0;
  /// The top of what comes next, and in a key its left.
  int y = kMargin / 2, x = kMargin;
  Svg svg;
};

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_PAGE_H
