#include "tools/ccc/Svg.h"

#include "format/Text.h"
#include "runtime/topology/Xml.h"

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
  return svgAttribute("stroke", pen.colour) +
         svgAttribute("stroke-width", pen.width);
}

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

void Svg::line(std::initializer_list<Point> points, Pen pen) {
  path('M' + joined(points, "L",
                    [](Point at) { return concat(at.x, ',', at.y); }),
       pen);
}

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
  shapes += concat("<text", svgPlace(at), svgAttribute("font-size", font.size),
                   svgAttribute("fill", font.colour),
                   svgAttribute("text-anchor", font.anchor),
                   font.isBold ? " font-weight=\"bold\">" : ">",
                   topo::escapeXml(words), "</text>\n");
}

std::string Svg::finish(Point size, std::string_view title) const {
  return concat("<svg xmlns=\"http://www.w3.org/2000/svg\"", svgSize(size),
                svgAttribute("viewBox", concat("0 0 ", size.x, ' ', size.y)),
                " font-family=\"Helvetica, Arial, sans-serif\">\n",
                svgTitle(title), "\n<rect", svgSize(size),
                " fill=\"white\"/>\n", shapes, "</svg>\n");
}

} // namespace ccc
