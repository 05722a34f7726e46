#include "format/Rows.h"

#include "format/Text.h"

#include <algorithm>

namespace ccc {

std::string_view nameOf(Protocol protocol) {
  return kProtocolNames[static_cast<size_t>(protocol)];
}

std::optional<Protocol> parseProtocol(std::string_view name) {
  for (size_t i = 0; i < kProtocolNames.size(); ++i)
    if (kProtocolNames[i] == name)
      return static_cast<Protocol>(i);
  return std::nullopt;
}

std::optional<Chunk> Plan::lentChunk(const Row &row) const {
  auto isDirect = [&](const Operand &operand) {
    return operand.isLink() && links[operand.link].protocol == Protocol::Direct;
  };
  if (row.width != 1 ||
      std::ranges::none_of(row.destinations.of(operands), isDirect))
    return std::nullopt;
  bool copies = row.sources.count == 1 && !row.final;
  for (Range side : {copies ? row.sources : Range{}, row.destinations})
    for (const Operand &operand : side.of(operands))
      for (const Run &run : operand.runs.of(runs))
        if (run.buffer != Buffer::Scratch && run.count > 0)
          return Chunk{run.buffer, run.first};
  return std::nullopt;
}

std::string Plan::nameOf(Chunk chunk) const {
  if (chunk.buffer != Buffer::Scratch)
    return concat(chunk.buffer == Buffer::Input ? "%in[" : "%out[", chunk.index,
                  ']');
  for (const ScratchArea &area : scratchAreas)
    if (chunk.index >= area.chunks.first && chunk.index < area.chunks.end())
      return concat('%', area.name, '[', chunk.index - area.chunks.first, ']');
  return "a temporary";
}

static std::string describe(const Plan &plan, const Operand &operand) {
  if (operand.isLink()) {
    const LinkEnd &link = plan.links[operand.link];
    return concat("rank ", link.peer, " (port ", link.port, ", ",
                  nameOf(link.protocol), ')');
  }
  std::string text;
  plan.forEachChunk(operand.runs, [&](Chunk chunk) {
    text += concat(text.empty() ? "" : " ", plan.nameOf(chunk));
  });
  return text;
}

static std::string describe(const Plan &plan, Range operands,
                            std::string_view separator) {
  std::string text;
  for (const Operand &operand : operands.of(plan.operands))
    text += concat(text.empty() ? "" : separator, describe(plan, operand));
  return text.empty() ? "nothing" : text;
}

static std::string describe(const Plan &plan, const Row &row) {
  std::string text =
      concat(row.final ? "final " : "", describe(plan, row.sources, " + "),
             " -> ", describe(plan, row.destinations, ", "));
  if (row.guard != kNone) {
    const Guard &guard = plan.guards[row.guard];
    text += concat(" when ", plan.nameOf(guard.chunk),
                   guard.above ? " > " : " <= ", guard.bytes);
  }
  return text;
}

std::string Plan::str() const {
  std::string text;
  for (const Lane &lane : lanes) {
    if (!lane.steps.empty())
      text += concat("lane ", lane.name, '\n');
    for (size_t number = 0; const Step &step : lane.steps) {
      text += concat("  step ", number++);
      if (slices > 1)
        text += concat(", slice ", step.slice);
      for (const Wait &wait : step.waits.of(waits))
        text += concat(", after ", counted(wait.steps, "step"), " of ",
                       lanes[wait.lane].name,
                       wait.previousTile ? " in the previous tile" : "");
      text += '\n';
      for (const Row &row : step.rows.of(rows))
        text += concat("    ", describe(*this, row), '\n');
    }
  }
  return text;
}

} // namespace ccc
