#include "runtime/model/Effort.h"

#include <algorithm>

namespace ccc::model {

Effort &Effort::add(const Effort &other, double times) {
  steps += times * other.steps;
  rows += times * other.rows;
  localChunks += times * other.localChunks;
  oneWayChunks += times * other.oneWayChunks;
  fannedOutChunks += times * other.fannedOutChunks;
  for (Reach reach : {kWithin, kBetween}) {
    messages[reach] += times * other.messages[reach];
    linkChunks[reach] += times * other.linkChunks[reach];
    hops[reach] += times * other.hops[reach];
    hopChunks[reach] += times * other.hopChunks[reach];
    wireChunks[reach] += times * other.wireChunks[reach];
  }
  return *this;
}

RowEfforts::RowEfforts(const Plan &plan, std::span<const uint32_t> nodeOf,
                       uint32_t rank)
    : plan(&plan) {
  std::vector<LinkEnd> near;
  for (const LinkEnd &end : plan.links)
    if (nodeOf[end.peer] == nodeOf[rank])
      near.push_back(end);
  std::ranges::sort(near);
  for (LinkEnd end : plan.links) {
    end.direction =
        end.direction == Direction::Send ? Direction::Receive : Direction::Send;
    bool isNear = nodeOf[end.peer] == nodeOf[rank];
    links.push_back({isNear ? kWithin : kBetween,
                     isNear && !std::ranges::binary_search(near, end)});
  }
}

Effort RowEfforts::of(const Row &row) const {
  Effort effort{.rows = 1};
  auto oneWaySends = std::ranges::count_if(
      row.destinations.of(plan->operands), [&](const Operand &operand) {
        return operand.isLink() && links[operand.link].isOneWay;
      });
  if (row.width == 1 && oneWaySends > 1)
    effort.fannedOutChunks = double(oneWaySends - 1);
  for (Range side : {row.sources, row.destinations})
    for (const Operand &operand : side.of(plan->operands)) {
      if (!operand.isLink()) {
        effort.localChunks += row.width;
        continue;
      }
      Link link = links[operand.link];
      effort.messages[link.reach] += 1;
      effort.linkChunks[link.reach] += row.width;
      effort.oneWayChunks += link.isOneWay ? row.width : 0;
    }
  return effort;
}

std::vector<uint32_t> eagerOrder(const Plan &plan, const Step &step) {
  std::vector<uint32_t> order;
  order.reserve(step.rows.count);
  if (step.rows.count == 1)
    return {step.rows.first};
  std::vector<bool> isEarly(step.rows.count);
  auto isLinked = [&](Range side) {
    return std::ranges::any_of(side.of(plan.operands), &Operand::isLink);
  };
  for (uint32_t index = step.rows.first; index < step.rows.end(); ++index) {
    const Row &row = plan.rows[index];
    isEarly[index - step.rows.first] =
        !isLinked(row.sources) &&
        std::ranges::all_of(row.after.of(plan.after), [&](uint32_t earlier) {
          return isEarly[earlier - step.rows.first];
        });
  }
  for (bool early : {true, false})
    for (uint32_t i = 0; i < step.rows.count; ++i)
      if (isEarly[i] == early)
        order.push_back(step.rows.first + i);
  return order;
}

} // namespace ccc::model
