#include "format/Proxy.h"

#include "format/Text.h"

#include <algorithm>

namespace ccc {

/// A step's rows in an order that respects `after`, and so each link's order.
/// Rows that wait for each other, which the prover refutes, come in any order.
static std::vector<uint32_t> orderOfRows(const Plan &plan, Range rows) {
  struct Visit {
    uint32_t row;
    uint32_t nextAfter = 0;
  };
  std::vector<uint32_t> order;
  std::vector<bool> seen(rows.count);
  std::vector<Visit> path;
  auto enter = [&](uint32_t row) {
    if (!seen[row - rows.first])
      path.push_back({row});
    seen[row - rows.first] = true;
  };
  for (uint32_t row = rows.first; row < rows.end(); ++row) {
    enter(row);
    while (!path.empty()) {
      Visit &visit = path.back();
      Range after = plan.rows[visit.row].after;
      if (visit.nextAfter < after.count) {
        enter(plan.after[after.first + visit.nextAfter++]);
      } else {
        order.push_back(visit.row);
        path.pop_back();
      }
    }
  }
  return order;
}

static ProxyMessage messageOf(const Plan &plan, const Step &step,
                              const Row &row, const Operand &operand,
                              ProxyPlan &proxy) {
  ProxyMessage message{
      {sizeOf(proxy.extents), row.width}, step.slice, kNone, operand.site};
  plan.forEachChunk(row.shape, [&](Chunk chunk) {
    proxy.extents.push_back(plan.extentOf(chunk));
  });
  if (row.guard != kNone) {
    message.guard = sizeOf(proxy.guards);
    proxy.guards.push_back(plan.guards[row.guard]);
  }
  return message;
}

ProxyPlan networkEndsOf(const Plan &plan, std::span<const uint32_t> nodeOf,
                        uint32_t rank) {
  ProxyPlan proxy;
  if (nodeOf.empty())
    return proxy;
  for (const LinkEnd &end : plan.links)
    proxy.links.push_back({end, {}});
  auto addRow = [&](const Step &step, const Row &row) {
    for (Range operands : {row.sources, row.destinations})
      for (const Operand &operand : operands.of(plan.operands))
        if (operand.isLink() &&
            nodeOf[plan.links[operand.link].peer] != nodeOf[rank])
          proxy.links[operand.link].messages.push_back(
              messageOf(plan, step, row, operand, proxy));
  };
  for (const Lane &lane : plan.lanes)
    for (const Step &step : lane.steps)
      for (uint32_t row : orderOfRows(plan, step.rows))
        addRow(step, plan.rows[row]);

  std::erase_if(proxy.links,
                [](const ProxyLink &link) { return link.messages.empty(); });
  std::ranges::sort(proxy.links, {}, &ProxyLink::end);
  return proxy;
}

static std::string nameOf(Chunk chunk) {
  return concat(chunk.buffer == Buffer::Input ? "%in[" : "%out[", chunk.index,
                ']');
}

std::string ProxyPlan::str(const ProxyMessage &message) const {
  std::string text = message.extents.count == 0
                         ? "a signal"
                         : joined(message.extents.of(extents), " ",
                                  [](Chunk chunk) { return nameOf(chunk); });
  if (message.slice != 0)
    text += concat(" in slice ", message.slice);
  if (message.guard != kNone) {
    const Guard &guard = guards[message.guard];
    text += concat(" when ", nameOf(guard.chunk),
                   guard.above ? " > " : " <= ", guard.bytes);
  }
  return text;
}

std::string ProxyPlan::str() const {
  std::string text;
  for (const auto &[end, messages] : links)
    text += concat(
        end.direction == Direction::Send ? "to" : "from", " rank ", end.peer,
        " (port ", end.port, ", ", nameOf(end.protocol), "): ",
        commaSeparated(messages,
                       [&](const ProxyMessage &each) { return str(each); }),
        '\n');
  return text;
}

} // namespace ccc
