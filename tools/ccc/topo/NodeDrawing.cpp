// The PCI tree from the CPUs down, with the devices in one row and the links
// between GPUs below them.

#include "format/Text.h"
#include "tools/ccc/Svg.h"
#include "tools/ccc/topo/Views.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace ccc::topo {
namespace {

constexpr int kMargin = 24, kColumn = 88, kGap = 8, kRow = 76;
constexpr int kCpuTop = 92, kBoxHeight = 44, kDeviceHeight = 56;
constexpr std::string_view kFaint = "#64748b";
constexpr Svg::Pen kPciPen{"#94a3b8", 2}, kCpuPen{"#3b82f6", 2};

struct Colours {
  std::string_view fill, edge;
};
/// By PartKind.
constexpr Colours kPartColours[] = {{"#dbeafe", "#3b82f6"},
                                    {"#f1f5f9", "#94a3b8"},
                                    {"#d1fae5", "#059669"},
                                    {"#dcfce7", "#16a34a"},
                                    {"#fef3c7", "#d97706"}};
constexpr std::string_view kLinkColours[] = {"#059669", "#7c3aed", "#db2777",
                                             "#0284c7"};

std::string speedLabel(double bytesPerSecond) {
  return formatGigabytes(bytesPerSecond) + " GB/s";
}

class NodeDrawing {
public:
  explicit NodeDrawing(const Topology &node)
      : node(node), frames(node.parts.size()) {}

  std::string draw() {
    int right = kMargin;
    for (uint32_t cpu : node.all(PartKind::Cpu))
      right = layOut(cpu, right, kCpuTop) + 2 * kGap;
    for (PartKind kind : {PartKind::Gpu, PartKind::Nic})
      for (uint32_t device : node.all(kind))
        frames[device].top = deviceTop;
    for (const Frame &frame : frames)
      bottom = std::max(bottom, frame.bottom());

    std::string title = concat(node.name.substr(node.name.rfind('/') + 1), ": ",
                               countParts(node));
    svg.text({kMargin, 36}, title,
             {.size = 18, .isBold = true, .anchor = "start"});
    drawCpuLinks();
    drawGpuLinks();
    for (uint32_t part = 0; part < node.parts.size(); ++part)
      drawPart(part);
    drawLegend();
    int width = std::max<int>(right - 3 * kGap, kMargin + 11 * title.size());
    return svg.finish({width + kMargin, bottom + kMargin}, title);
  }

private:
  struct Frame {
    int left = 0, right = 0, top = 0, height = 0;

    int middle() const { return (left + right) / 2; }
    int bottom() const { return top + height; }
  };

  /// A part is as wide as all below it. Returns where the next one starts.
  int layOut(uint32_t part, int left, int top) {
    PartKind kind = node.parts[part].kind;
    bool isDevice = kind == PartKind::Gpu || kind == PartKind::Nic;
    int next = left;
    for (uint32_t child : childrenOf(node, part))
      next = layOut(child, next, top + kRow);
    next = std::max(next, left + kColumn);
    frames[part] = {left, next - kGap, top,
                    isDevice ? kDeviceHeight : kBoxHeight};
    if (isDevice)
      deviceTop = std::max(deviceTop, top);
    return next;
  }

  std::vector<std::string> captionsOf(const Part &part) const {
    if (part.kind == PartKind::Cpu && !part.threads.empty())
      return {counted(part.threads.size(), "thread")};
    if (part.kind == PartKind::Nic)
      return {part.name.empty() ? part.busId : part.name,
              speedLabel(part.bytesPerSecond)};
    if (part.kind == PartKind::Gpu)
      return {part.name, part.busId};
    return {part.busId};
  }

  void drawPart(uint32_t index) {
    const Part &part = node.parts[index];
    const Frame &frame = frames[index];
    int x = frame.middle(), width = frame.right - frame.left;
    if (part.parent != kNone) {
      svg.line({{x, frames[part.parent].bottom()}, {x, frame.top}}, kPciPen);
      svg.text({x + 5, frame.top - 12},
               formatGigabytes(uplinkSpeed(node, index)),
               {.size = 11, .colour = kFaint, .anchor = "start"});
    }
    Colours colours = kPartColours[static_cast<size_t>(part.kind)];
    svg.box({frame.left, frame.top}, {width, frame.height}, colours.fill,
            {colours.edge},
            concat(labelOf(part), ' ', part.name, ' ', part.busId));
    std::vector<std::string> captions = captionsOf(part);
    std::erase(captions, "");
    int y = frame.top + (frame.height - 14 * captions.size()) / 2 + 5;
    svg.text({x, y}, labelOf(part), {.size = 12, .isBold = true});
    size_t room = width / 6;
    for (const std::string &caption : captions)
      svg.text({x, y += 14},
               caption.size() > room ? caption.substr(0, room - 1) + "…"
                                     : caption,
               {.size = 10, .colour = kFaint});
  }

  /// Every two are joined, which one bar stands for.
  void drawCpuLinks() {
    auto wire =
        std::ranges::find(node.wires, WireKind::BetweenCpus, &Wire::kind);
    if (wire == node.wires.end())
      return;
    std::vector<uint32_t> cpus = node.all(PartKind::Cpu);
    int y = kCpuTop - 20;
    for (size_t i = 1; i < cpus.size(); ++i) {
      int from = frames[cpus[i - 1]].middle(), to = frames[cpus[i]].middle();
      svg.line({{from, kCpuTop}, {from, y}, {to, y}, {to, kCpuTop}}, kCpuPen);
    }
    legend.emplace_back(kCpuPen,
                        "Between CPUs, " + speedLabel(wire->bytesPerSecond));
  }

  /// Links that are alike share a pen and a line of the legend.
  Svg::Pen penOf(const Wire &wire) {
    std::string label =
        concat(countLinks(wire), ", ", speedLabel(wire.bytesPerSecond));
    Svg::Pen pen{kLinkColours[pens.size() % std::size(kLinkColours)],
                 1 + static_cast<int>(std::min(wire.count, 4U))};
    auto [known, isNew] = pens.emplace(label, pen);
    if (isNew)
      legend.emplace_back(pen, label);
    return known->second;
  }

  void drawGpuLinks() {
    std::vector<Wire> links = gpuLinksOf(node), toSwitch;
    int y = deviceTop + kDeviceHeight;
    for (const Wire &wire : links) {
      if (node.parts[wire.to].kind == PartKind::NvSwitch) {
        toSwitch.push_back(wire);
        continue;
      }
      int from = frames[wire.from].middle(), to = frames[wire.to].middle();
      // A link to a farther GPU leaves nearer the middle, so that it encloses
      // the shorter ones.
      int span = std::abs(to - from), depth = 14 + span / 6;
      int inset = (to > from ? 1 : -1) * std::max(2, 34 - 3 * span / kColumn);
      svg.arc({from + inset, y}, {to - inset, y}, depth, penOf(wire));
      bottom = std::max(bottom, y + depth);
    }
    if (!toSwitch.empty())
      drawSwitchLinks(toSwitch, y);
  }

  void drawSwitchLinks(const std::vector<Wire> &links, int y) {
    Frame &bar = frames[links[0].to] = frames[links[0].from];
    bar.top = bottom + 40;
    bar.height = 32;
    for (const Wire &wire : links) {
      const Frame &gpu = frames[wire.from];
      bar.left = std::min(bar.left, gpu.left);
      bar.right = std::max(bar.right, gpu.right);
      svg.line({{gpu.middle(), y}, {gpu.middle(), bar.top}}, penOf(wire));
    }
    bottom = bar.bottom();
  }

  void drawLegend() {
    if (deviceTop)
      legend.insert(legend.begin(), {kPciPen, "PCI, in GB/s each way"});
    bottom += 12;
    for (const auto &[pen, label] : legend) {
      bottom += 20;
      svg.line({{kMargin, bottom - 4}, {kMargin + 32, bottom - 4}}, pen);
      svg.text({kMargin + 42, bottom}, label, {.anchor = "start"});
    }
  }

  const Topology &node;
  Svg svg;
  std::vector<Frame> frames;
  int deviceTop = 0, bottom = 0;
  std::map<std::string, Svg::Pen> pens;
  std::vector<std::pair<Svg::Pen, std::string>> legend;
};

} // namespace

std::string drawNode(const Topology &node) { return NodeDrawing(node).draw(); }

} // namespace ccc::topo
