// Writing SVG. Later shapes cover earlier ones. Text is escaped; styles are
// not.

#ifndef CCC_TOOLS_CCC_SVG_H
#define CCC_TOOLS_CCC_SVG_H

#include <array>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace ccc {

class Svg {
public:
  struct Point {
    int x = 0, y = 0;
  };
  struct Pen {
    std::string_view colour;
    int width = 1;
    bool isDashed = false;
  };
  struct Font {
    int size = 12;
    std::string_view colour = "#1f2937";
    bool isBold = false;
    /// "start", "middle" or "end".
    std::string_view anchor = "middle";
    bool isCode = false;
  };

  /// `tip` shows when the pointer rests on it.
  void box(Point corner, Point size, std::string_view fill, Pen pen,
           std::string_view tip = {});
  /// A pen without a colour draws no outline.
  void bar(Point corner, Point size, std::string_view fill,
           Pen pen = {{}, 0, false}, int radius = 0);
  void disc(Point centre, int radius, std::string_view fill);
  void polygon(std::initializer_list<Point> points, std::string_view fill);
  void line(std::initializer_list<Point> points, Pen pen) {
    polyline(points, pen);
  }
  void polyline(std::span<const Point> points, Pen pen);
  /// A cubic Bézier curve, and one with a head at its end.
  void curve(const std::array<Point, 4> &points, Pen pen);
  void arrow(const std::array<Point, 4> &points, Pen pen);
  /// Half an ellipse, that hangs `depth` below two points of one height.
  void arc(Point from, Point to, int depth, Pen pen);
  /// `at` is on the baseline.
  void text(Point at, std::string_view words, Font font);

  /// `tip` is for all shapes until `endGroup`.
  void beginGroup(std::string_view tip);
  void endGroup();

  /// On a white card, so that it reads on light and dark pages alike.
  std::string finish(Point size, std::string_view title) const;

private:
  void path(const std::string &commands, Pen pen);

  std::string shapes;
};

} // namespace ccc

#endif // CCC_TOOLS_CCC_SVG_H
