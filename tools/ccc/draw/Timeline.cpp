#include "tools/ccc/draw/Timeline.h"

#include "runtime/simulator/Simulator.h"
#include "tools/ccc/draw/Steps.h"

#include <algorithm>
#include <set>

namespace ccc::draw {
namespace {

/// Over all tiles and channels.
constexpr uint64_t kMostRowsPlayed = 1'000'000;
/// With more, the lines would hide the rows.
constexpr size_t kMostMessagesShown = 160;
constexpr int kMostStripes = 4;

class TimelineView {
public:
  TimelineView(Page &page, const Flow &flow, const Shape &layout,
               const simulator::Simulation &simulation)
      : page(page), flow(flow), layout(layout), simulation(simulation),
        left(leftOfRanks(layout)), right(page.right() - 24) {}

  void draw() {
    drawBands();
    drawAxis();
    std::vector<const simulator::Span *> senders = chooseSenders();
    drawMessages(senders);
    drawRows();
    page.y = bottom + 26;
    drawKey(!senders.empty());
  }

private:
  int xOf(double seconds) const {
    return left +
           int(std::lround((right - left) * seconds / simulation.seconds));
  }
  int xOfPlayed(double seconds) const {
    return xOf(simulation.startUp + seconds);
  }
  int topOf(uint32_t rank, uint32_t row) const {
    return tops.at({rank, flow.at({rank, row}).lane});
  }

  void drawBands() {
    std::vector<std::set<uint32_t>> lanes(layout.ranks);
    size_t most = 0;
    for (const simulator::Span &span : simulation.spans) {
      lanes[span.rank].insert(flow.at({span.rank, span.row}).lane);
      most = std::max(most, lanes[span.rank].size());
    }
    barHeight =
        most == 1 ? 14 : std::clamp(24 / int(std::max<size_t>(most, 1)), 2, 8);
    top = bottom = page.y + 12;
    for (uint32_t rank = 0; rank < layout.ranks; ++rank) {
      int used = int(lanes[rank].size()) * (barHeight + 1);
      int height = std::max(used + 11, 26);
      drawRankBand(page, layout, rank, bottom, bottom + height);
      for (int y = bottom + (height - used) / 2; uint32_t lane : lanes[rank])
        tops[{rank, lane}] = std::exchange(y, y + barHeight + 1);
      bottom += height;
    }
  }

  void drawAxis() {
    page.svg.bar({left, top}, {xOfPlayed(0) - left, bottom - top}, kStartUp);
    for (double tick : roundTicks(simulation.seconds, (right - left) / 70)) {
      page.svg.line({{xOf(tick), top}, {xOf(tick), bottom + 4}}, {kRule});
      page.svg.text({xOf(tick), bottom + 17}, spellSeconds(tick), kTickFont);
    }
    page.svg.line({{right, top}, {right, bottom}}, {kInk});
  }

  /// Rows that are narrower than a pixel yield to the one before them, so the
  /// picture does not grow with the tiles.
  void drawRows() {
    std::map<int, int> freeFrom;
    for (const simulator::Span &span : simulation.spans) {
      const Transfer &transfer = flow.at({span.rank, span.row});
      int y = topOf(span.rank, span.row);
      int from = std::max(xOfPlayed(span.start), freeFrom[y]);
      int to = std::max(xOfPlayed(span.end), xOfPlayed(span.start) + 1);
      if (transfer.fate != Transfer::Fate::Runs || to <= from)
        continue;
      freeFrom[y] = to;
      int count = std::max(int(transfer.pieces.size()), 1);
      int stripes = std::min({count, kMostStripes, barHeight / 2});
      for (int i = 0; i < stripes; ++i) {
        uint32_t chunk = transfer.pieces.empty()
                             ? kNone
                             : transfer.pieces[i * count / stripes].chunk;
        int above = i * barHeight / stripes;
        page.svg.bar({from, y + above}, {to - from, barHeight - above},
                     shadesOf(flow, chunk).full);
      }
      if (to - from > 3 && barHeight > 3)
        page.svg.bar({from, y}, {to - from, barHeight}, "none",
                     {shadesOf(flow, transfer.pieces).dark});
    }
  }

  /// Each row's first run. Later tiles repeat its messages.
  std::vector<const simulator::Span *> chooseSenders() {
    std::vector<const simulator::Span *> senders;
    std::set<std::pair<uint32_t, uint32_t>> seen;
    size_t messages = 0;
    for (const simulator::Span &span : simulation.spans) {
      if (!seen.emplace(span.rank, span.row).second) {
        hasLaterTiles = true;
      } else if (!span.arrivals.empty()) {
        senders.push_back(&span);
        messages += span.arrivals.size();
      }
    }
    if (messages > kMostMessagesShown)
      senders.clear();
    return senders;
  }

  void drawMessages(const std::vector<const simulator::Span *> &senders) {
    for (const simulator::Span *sender : senders) {
      const simulator::Span &span = *sender;
      const Transfer &transfer = flow.at({span.rank, span.row});
      size_t count = std::min(span.arrivals.size(), transfer.messages.size());
      for (size_t i = 0; i < count; ++i) {
        auto [peer, row] = transfer.messages[i];
        if (row != kNone)
          page.svg.line(
              {{xOfPlayed(span.end),
                topOf(span.rank, span.row) + barHeight / 2},
               {xOfPlayed(span.arrivals[i]), topOf(peer, row) + barHeight / 2}},
              {shadesOf(flow, transfer.pieces).dark});
      }
    }
  }

  void drawKey(bool showsMessages) {
    Svg::Point at = page.addKey(24, "start-up");
    page.svg.bar({at.x, at.y - 7}, {24, 14}, kStartUp);
    Shades shades = shadesOf(flow, flow.chunks() > 0 ? 0 : kNone);
    at = page.addKey(24, flow.chunks() > 0 ? "at work on a chunk" : "at work");
    page.svg.bar({at.x, at.y - 7}, {24, 14}, shades.full, {shades.dark});
    if (showsMessages) {
      at = page.addKey(24, hasLaterTiles ? "a message of the first tile"
                                         : "a message");
      page.svg.line({{at.x, at.y - 6}, {at.x + 24, at.y + 6}}, {shades.dark});
    }
    at = page.addKey(2, "the call's end, on all channels");
    page.svg.line({{at.x, at.y - 8}, {at.x, at.y + 8}}, {kInk});
    page.endKey();
  }

  static constexpr std::string_view kStartUp = "#e2e6ec";

  Page &page;
  const Flow &flow;
  const Shape &layout;
  const simulator::Simulation &simulation;
  int left, right, top = 0, bottom = 0, barHeight = 0;
  bool hasLaterTiles = false;
  /// By rank and lane.
  std::map<std::pair<uint32_t, uint32_t>, int> tops;
};

} // namespace

Status drawTimeline(Page &page, Scenario &scenario, const Schedule &schedule) {
  model::Question question = scenario.questions().front();
  Result<model::Choice> choice = scenario.adopt(schedule, question);
  if (!choice)
    return tl::unexpected(choice.error());
  auto simulation =
      simulator::simulate(scenario.selector(), question, *choice,
                          {.playing = kMostRowsPlayed, .keepsSpans = true});
  if (!simulation)
    return tl::unexpected(simulation.error());
  if (simulation->isExtrapolated || simulation->isFolded)
    return makeError(cccInvalidUsage, "a timeline plays at most ",
                     kMostRowsPlayed,
                     " rows over all tiles; name a smaller --size");
  Shape shape = scenario.selector().shapeOf(*choice, question.root);
  auto flow = followData(schedule.program, shape, 0, {{question.blockBytes}});
  if (!flow)
    return makeError(cccInvalidUsage, flow.error().message);

  const Tuning &tuning = choice->tuning;
  uint64_t bytes = scenario.bytesOf(question);
  page.y += 10;
  page.write(concat("Simulated timeline: ", spellSeconds(simulation->seconds),
                    bytes ? " for " + spellBytes(double(bytes)) : ""),
             kHeadingFont);
  page.write(
      concat(scenario.description(), "; protocol ", nameOf(tuning.protocol),
             tuning.slices > 1 ? concat(", ", tuning.slices, " slices") : "",
             tuning.channels > 1
                 ? concat(", the first of ", tuning.channels, " channels")
                 : "",
             ". Estimated, not measured."),
      kRemarkFont);
  Shape layout{.ranks = shape.ranks};
  if (scenario.map().nodes() > 1)
    layout.nodeOf = scenario.map().cluster().nodeOf();
  TimelineView(page, *flow, layout, *simulation).draw();
  return {};
}

} // namespace ccc::draw
