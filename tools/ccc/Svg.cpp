#include "tools/ccc/Svg.h"

#include "format/Text.h"
#include "runtime/topology/Xml.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace ccc {

template <typename Value>
static std::string svgAttribute(std::string_view name, const Value &value) {
  return concat(' ', name, "=\"", value, '"');
}

static std::string svgPlace(Svg::Point at) {
  return svgAttribute("x", at.x) + svgAttribute("y", at.y);
}

static std::string svgSize(Svg::Point size) {
  return svgAttribute("width", size.x) + svgAttribute("height", size.y);
}

static std::string svgStroke(Svg::Pen pen) {
  if (pen.colour.empty())
    return {};
  return concat(svgAttribute("stroke", pen.colour),
                svgAttribute("stroke-width", pen.width),
                pen.isDashed ? svgAttribute("stroke-dasharray", 2 + pen.width)
                             : "");
}

static std::string svgPoint(Svg::Point at) { return concat(at.x, ',', at.y); }

static std::string svgTitle(std::string_view text) {
  return text.empty() ? ""
                      : concat("<title>", topo::escapeXml(text), "</title>");
}

void Svg::box(Point corner, Point size, std::string_view fill, Pen pen,
              std::string_view tip) {
  shapes += concat("<rect", svgPlace(corner), svgSize(size), " rx=\"6\"",
                   svgAttribute("fill", fill), svgStroke(pen), '>',
                   svgTitle(tip), "</rect>\n");
}

void Svg::bar(Point corner, Point size, std::string_view fill, Pen pen,
              int radius) {
  shapes += concat("<rect", svgPlace(corner), svgSize(size),
                   radius ? svgAttribute("rx", radius) : "",
                   svgAttribute("fill", fill), svgStroke(pen), "/>\n");
}

void Svg::disc(Point centre, int radius, std::string_view fill) {
  shapes += concat("<circle", svgAttribute("cx", centre.x),
                   svgAttribute("cy", centre.y), svgAttribute("r", radius),
                   svgAttribute("fill", fill), "/>\n");
}

void Svg::polygon(std::initializer_list<Point> points, std::string_view fill) {
  shapes +=
      concat("<polygon", svgAttribute("points", joined(points, " ", svgPoint)),
             svgAttribute("fill", fill), "/>\n");
}

void Svg::polyline(std::span<const Point> points, Pen pen) {
  path('M' + joined(points, "L", svgPoint), pen);
}

void Svg::curve(const std::array<Point, 4> &points, Pen pen) {
  path(concat('M', svgPoint(points[0]), 'C',
              joined(std::span(points).subspan(1), " ", svgPoint)),
       pen);
}

void Svg::arrow(const std::array<Point, 4> &points, Pen pen) {
  auto [start, first, second, tip] = points;
  double dx = tip.x - second.x, dy = tip.y - second.y;
  double length = std::max(std::hypot(dx, dy), 1.0);
  auto behindTip = [&, tip = tip](int back, int aside) {
    return Point{tip.x - int(std::lround((back * dx + aside * dy) / length)),
                 tip.y - int(std::lround((back * dy - aside * dx) / length))};
  };
  int back = 4 + 2 * pen.width, aside = 2 + pen.width;
  Point end = behindTip(back - 1, 0);
  second = {second.x + end.x - tip.x, second.y + end.y - tip.y};
  curve({start, first, second, end}, pen);
  polygon({tip, behindTip(back, aside), behindTip(back, -aside)}, pen.colour);
}

void Svg::beginGroup(std::string_view tip) {
  shapes += concat("<g>", svgTitle(tip), '\n');
}

void Svg::endGroup() { shapes += "</g>\n"; }

void Svg::arc(Point from, Point to, int depth, Pen pen) {
  path(concat('M', from.x, ',', from.y, 'A', std::abs(to.x - from.x) / 2, ',',
              depth, " 0 0 ", from.x > to.x ? 1 : 0, ' ', to.x, ',', to.y),
       pen);
}

void Svg::path(const std::string &commands, Pen pen) {
  shapes += concat("<path", svgAttribute("d", commands), " fill=\"none\"",
                   svgStroke(pen), "/>\n");
}

void Svg::text(Point at, std::string_view words, Font font) {
  shapes +=
      concat("<text", svgPlace(at), svgAttribute("font-size", font.size),
             svgAttribute("fill", font.colour),
             svgAttribute("text-anchor", font.anchor),
             font.isCode ? " font-family=\"Menlo, Consolas, monospace\"" : "",
             font.isBold ? " font-weight=\"bold\">" : ">",
             topo::escapeXml(words), "</text>\n");
}

std::string Svg::finish(Point size, std::string_view title) const {
  return concat(
      "<svg xmlns=\"http://www.w3.org/2000/svg\"", svgSize(size),
      svgAttribute("viewBox", concat("0 0 ", size.x, ' ', size.y)),
      " font-family=\"Helvetica, Arial, sans-serif\">\n", svgTitle(title),
      "\n<rect x=\"0.5\" y=\"0.5\"", svgSize({size.x - 1, size.y - 1}),
      " rx=\"10\" fill=\"white\" stroke=\"#d8dee6\"/>\n", shapes, "</svg>\n");
}

} // namespace ccc
