#include "format/Text.h"
#include "tools/ccc/topo/Views.h"

#include <algorithm>

namespace ccc::topo {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

std::string alignColumns(const TextRows &rows) {
  std::vector<size_t> widths;
  for (const auto &row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A row's last cell may run on.
    for (size_t i = 0; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto &row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      text += row[i] + std::string(widths[i] - row[i].size() + 2, ' ');
    text += row.back();
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string detailsOf(const Part &part) {
  std::vector<std::string> details;
  if (!part.name.empty() && part.kind != PartKind::PciSwitch)
    details.push_back(part.name);
  if (part.socket >= 0)
    details.push_back(concat("socket ", part.socket));
  std::vector<std::string> ranges;
  for (std::span<const uint32_t> rest = part.threads; !rest.empty();)
    ranges.push_back(takeRange(rest, 2));
  if (!ranges.empty())
    details.push_back("threads " + joined(ranges, ","));
  for (uint32_t level = 0; uint64_t bytes : part.cacheBytes)
    details.push_back(bytes % (1 << 20)
                          ? concat('L', ++level, ' ', bytes >> 10, " KiB")
                          : concat('L', ++level, ' ', bytes >> 20, " MiB"));
  if (part.kind == PartKind::Nic)
    details.push_back(
        concat("port ", formatGigabytes(part.bytesPerSecond), " GB/s"));
  if (part.gpuDirect)
    details.emplace_back("GPUDirect");
  return commaSeparated(details);
}

void addTreeRows(const Topology &node, uint32_t parent,
                 const std::string &indent, TextRows &rows) {
  std::vector<uint32_t> children = childrenOf(node, parent);
  for (uint32_t child : children) {
    const Part &part = node.parts[child];
    bool isLast = child == children.back();
    rows.push_back(
        {concat(indent, isLast ? "`- " : "|- ", labelOf(part)), part.busId,
         formatGigabytes(uplinkSpeed(node, child)) + " GB/s", detailsOf(part)});
    addTreeRows(node, child, indent + (isLast ? "   " : "|  "), rows);
  }
}

std::string describeTree(const Topology &node) {
  TextRows rows;
  for (uint32_t cpu : node.all(PartKind::Cpu)) {
    const Part &part = node.parts[cpu];
    rows.push_back({concat(labelOf(part), "  ", detailsOf(part))});
    addTreeRows(node, cpu, "", rows);
  }
  return alignColumns(rows);
}

/// Links that are alike share a line.
std::string describeGpuLinks(const Topology &node) {
  TextRows rows;
  for (const Wire &wire : gpuLinksOf(node)) {
    const Part &to = node.parts[wire.to];
    bool isSwitched = to.kind == PartKind::NvSwitch;
    std::string kind =
        concat(countLinks(wire), isSwitched ? " to the NVSwitch, " : ", ",
               formatGigabytes(wire.bytesPerSecond), " GB/s:");
    auto row =
        std::ranges::find(rows, kind, [](auto &cells) { return cells[0]; });
    if (row == rows.end())
      row = rows.insert(row, {kind, "GPUs"});
    row->back() += concat(' ', node.parts[wire.from].number,
                          isSwitched ? "" : concat('-', to.number));
  }
  return rows.empty() ? "" : '\n' + alignColumns(rows);
}

/// A column for each GPU, or else for each CPU.
std::string describePaths(const Topology &node, const Policy &policy) {
  std::vector<uint32_t> columns = node.all(PartKind::Gpu);
  if (columns.empty())
    columns = node.all(PartKind::Cpu);
  std::vector<uint32_t> ends = columns;
  std::ranges::copy(node.all(PartKind::Nic), std::back_inserter(ends));

  Paths paths(node);
  TextRows rows{{""}};
  for (uint32_t to : columns)
    rows[0].push_back(labelOf(node.parts[to]));
  for (uint32_t from : ends) {
    rows.push_back({labelOf(node.parts[from])});
    for (uint32_t to : columns) {
      Reach reach = reachBetween(node, paths, policy, from, to);
      rows.back().push_back(
          from == to
              ? "-"
              : concat(kDistanceNames[static_cast<size_t>(reach.distance)], ' ',
                       formatGigabytes(reach.bytesPerSecond),
                       reach.gpuDirect ? "*" : ""));
    }
  }
  return concat("\nPaths, in GB/s each way (* with GPUDirect, up to ",
                kDistanceNames[static_cast<size_t>(policy.gpuDirect)], "):\n",
                alignColumns(rows));
}

} // namespace

std::string reportNodeAsText(const Topology &node, const Policy &policy) {
  return concat(node.name, ": ", countParts(node), "\n\n", describeTree(node),
                describeGpuLinks(node), describePaths(node, policy));
}

} // namespace ccc::topo
