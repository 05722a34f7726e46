#include "tools/ccc/plot/Plot.h"

#include "format/Text.h"
#include "tools/ccc/draw/Output.h"
#include "tools/ccc/draw/Page.h"

#include <cmath>
#include <functional>
#include <set>

namespace ccc::plot {
namespace {

using draw::Page;

constexpr int kPlotWidth = 900, kPanelHeight = 250;

/// Maps values to pixels.
struct Axis {
  double least = 0, most = 1;
  bool isLogarithmic = false;
  std::vector<double> ticks;
  std::string (*spell)(double) = draw::spellNumber;

  int place(double value, int from, int to) const {
    double share = isLogarithmic
                       ? std::log(value / least) / std::log(most / least)
                       : (value - least) / (most - least);
    return from + int(std::lround(share * (to - from)));
  }
};

Axis sizeAxis(const std::set<double> &sizes) {
  constexpr int kMostTicks = 7;
  int low = int(std::floor(std::log2(*sizes.begin())));
  int high = int(std::ceil(std::log2(*sizes.rbegin())));
  Axis axis{
      std::exp2(low - 0.5), std::exp2(high + 0.5), true, {}, draw::spellBytes};
  int stride = std::max((high - low + kMostTicks - 2) / (kMostTicks - 1), 1);
  // Sizes mostly grow by factors of 2 or 4, and so stay on the ticks.
  stride += stride > 1 ? stride % 2 : 0;
  for (int power = low; power <= high; power += stride)
    axis.ticks.push_back(std::exp2(power));
  return axis;
}

Axis timeAxis(const std::set<double> &times) {
  int low = int(std::floor(std::log10(*times.begin())));
  int high = std::max(int(std::ceil(std::log10(*times.rbegin()))), low + 1);
  Axis axis{
      std::pow(10, low), std::pow(10, high), true, {}, draw::spellSeconds};
  for (int power = low; power <= high; ++power)
    for (int multiple : {1, 2, 5})
      if (multiple == 1 || (high - low <= 2 && power < high))
        axis.ticks.push_back(multiple * std::pow(10, power));
  return axis;
}

Axis rateAxis(const std::set<double> &rates) {
  double most = *rates.rbegin() > 0 ? *rates.rbegin() * 1.08 : 1;
  return {0, most, false, draw::roundTicks(most, 6)};
}

class ChartView {
public:
  ChartView(Page &page, const Chart &chart) : page(page), chart(chart) {}

  void draw() {
    page.write(chart.collective, draw::kTitleFont);
    for (const std::string &job : chart.jobs)
      page.write(job, draw::kRemarkFont);
    bool hasBus = true;
    for (const Curve &curve : chart.curves)
      for (const auto &[bytes, point] : curve.points)
        hasBus &= point.busBandwidth.has_value();
    drawPanel(0, "Time of a call; lower is better", timeAxis,
              [](double, const Point &point) { return point.seconds; });
    drawPanel(page.width / 2 - Page::kMargin / 2,
              hasBus ? "Bus bandwidth in GB/s; higher is better"
                     : "Size over time in GB/s; higher is better",
              rateAxis, [hasBus](double bytes, const Point &point) {
                return hasBus ? *point.busBandwidth
                              : bytes / point.seconds * 1e-9;
              });
    page.y += kPanelHeight + 62;
    for (size_t i = 0; i < chart.curves.size(); ++i) {
      Svg::Point at = page.addKey(28, chart.curves[i].name);
      drawLine(i, {at, {at.x + 28, at.y}});
      drawMarker(i, {at.x + 14, at.y});
    }
    page.endKey();
  }

private:
  using Value = std::function<double(double bytes, const Point &)>;

  std::string colourOf(size_t curve) const {
    return draw::shadesOf(curve, chart.curves.size()).dark;
  }

  void drawLine(size_t curve, const std::vector<Svg::Point> &points) {
    page.svg.polyline(points, {colourOf(curve), curve == 0 ? 3 : 2,
                               chart.curves[curve].isEstimate});
  }

  /// Shapes tell curves apart where colours do not.
  void drawMarker(size_t curve, Svg::Point at) {
    auto [x, y] = at;
    std::string colour = colourOf(curve);
    if (curve % 4 == 0)
      page.svg.disc(at, 4, colour);
    else if (curve % 4 == 1)
      page.svg.bar({x - 3, y - 3}, {7, 7}, colour);
    else if (curve % 4 == 2)
      page.svg.polygon({{x, y - 5}, {x + 5, y + 4}, {x - 5, y + 4}}, colour);
    else
      page.svg.polygon({{x, y - 5}, {x + 5, y}, {x, y + 5}, {x - 5, y}},
                       colour);
  }

  void drawPanel(int offset, std::string_view title,
                 Axis (*makeAxis)(const std::set<double> &),
                 const Value &valueOf) {
    std::set<double> sizes, values;
    for (const Curve &curve : chart.curves)
      for (const auto &[bytes, point] : curve.points) {
        sizes.insert(bytes);
        if (!curve.isBound || makeAxis != timeAxis || values.empty())
          values.insert(valueOf(bytes, point));
      }
    Axis across = sizeAxis(sizes), up = makeAxis(values);
    int left = offset + 70, right = offset + page.width / 2 - 16;
    int top = page.y + 36, bottom = top + kPanelHeight;
    Svg &svg = page.svg;
    svg.text({left, top - 9}, title, {12, draw::kInk, true, "start"});
    for (double tick : across.ticks) {
      int x = across.place(tick, left, right);
      svg.line({{x, top}, {x, bottom}}, {kGrid});
      svg.text({x, bottom + 16}, across.spell(tick), draw::kTickFont);
    }
    for (double tick : up.ticks) {
      int y = up.place(tick, bottom, top);
      svg.line({{left, y}, {right, y}}, {kGrid});
      svg.text({left - 6, y + 4}, up.spell(tick),
               {11, draw::kSoftInk, false, "end"});
    }
    svg.bar({left, top}, {right - left, kPanelHeight}, "none", {draw::kRule});
    // The first curve lies on top.
    for (size_t i = chart.curves.size(); i--;) {
      const Curve &curve = chart.curves[i];
      std::vector<Svg::Point> points;
      std::vector<std::string> tips;
      for (const auto &[bytes, point] : curve.points) {
        double value = valueOf(bytes, point);
        if (curve.isBound && (value < up.least || value > up.most))
          continue;
        points.push_back(
            {across.place(bytes, left, right), up.place(value, bottom, top)});
        tips.push_back(concat(curve.name, " at ", across.spell(bytes), ": ",
                              up.spell(value)));
      }
      if (!points.empty())
        drawLine(i, points);
      for (size_t at = 0; at < points.size(); ++at) {
        svg.beginGroup(tips[at]);
        drawMarker(i, points[at]);
        svg.endGroup();
      }
    }
  }

  static constexpr std::string_view kGrid = "#e7eaef";

  Page &page;
  const Chart &chart;
};

} // namespace

std::string drawCharts(const std::vector<Chart> &charts) {
  Page page{kPlotWidth};
  for (const Chart &chart : charts)
    ChartView(page, chart).draw();
  return page.finish(commaSeparated(charts, &Chart::collective));
}

int runPlot(const std::vector<std::string> &reports,
            const std::string &output) {
  if (draw::overwritesAny(output, reports))
    return reportError(kExitUsage, output + " is one of the reports");
  std::multiset<std::string> stems;
  for (const std::string &path : reports)
    stems.insert(std::filesystem::path(path).stem());
  std::vector<Chart> charts;
  for (const std::string &path : reports) {
    auto text = readFile(path == "-" ? "/dev/stdin" : path, kMostReportBytes);
    if (!text)
      return reportError(kExitUsage, text.error());
    std::string stem = std::filesystem::path(path).stem();
    std::string label = stems.count(stem) == 1 ? stem : path;
    if (auto added = addReport(charts, *text, reports.size() > 1 ? label : "");
        !added)
      return reportError(kExitUsage, concat(path, ": ", added.error()));
  }
  return draw::writeOutput(output, drawCharts(charts));
}

} // namespace ccc::plot
