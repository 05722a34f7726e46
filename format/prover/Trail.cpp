#include "format/prover/Trail.h"

#include <utility>

namespace ccc::prover {

const Trail::Writes &Trail::writesOf(uint32_t rank) {
  auto [entry, isNew] = writesByRank.try_emplace(rank);
  Writes &writes = entry->second;
  const Plan &plan = subject.plans[rank];
  for (uint32_t index = 0; isNew && index < plan.rows.size(); ++index) {
    const Row &row = plan.rows[index];
    if (!subject.runs(rank, row))
      continue;
    uint32_t event = order.eventOf(subject, rank, index);
    for (uint32_t i = row.destinations.first; i < row.destinations.end(); ++i) {
      uint32_t position = 0;
      plan.forEachChunk(plan.operands[i].runs, [&](Chunk chunk) {
        if (!subject.leavesOut(rank, row, chunk))
          writes[{chunk, order.events[event].slice, event}] = {
              event, position, {rank, index, i}};
        ++position;
      });
    }
  }
  return writes;
}

std::optional<Write> Trail::firstWrite(uint32_t rank, Chunk chunk,
                                       uint32_t slice) {
  const Writes &writes = writesOf(rank);
  auto first = writes.lower_bound({chunk, slice, 0});
  if (first == writes.lower_bound({chunk, slice, kNone}))
    return std::nullopt;
  return first->second;
}

std::optional<Write> Trail::lastWrite(uint32_t rank, Chunk chunk,
                                      uint32_t slice, uint32_t beforeEvent) {
  const Writes &writes = writesOf(rank);
  auto end = writes.lower_bound({chunk, slice, beforeEvent});
  if (end == writes.lower_bound({chunk, slice, 0}))
    return std::nullopt;
  return std::prev(end)->second;
}

Spot Trail::sendOf(uint32_t sender, Spot receive) const {
  const Plan &receiver = subject.plans[receive.rank];
  LinkEnd end = receiver.links[receiver.operands[receive.operand].link];
  end.peer = receive.rank;
  end.direction = Direction::Send;

  const Event &event = order.events[sender];
  const Plan &plan = subject.plans[event.rank];
  Range destinations = plan.rows[event.row].destinations;
  for (uint32_t i = destinations.first; i < destinations.end(); ++i)
    if (plan.operands[i].isLink() && plan.links[plan.operands[i].link] == end)
      return {event.rank, event.row, i};
  return {event.rank, event.row};
}

std::vector<Spot> Trail::follow(Write write,
                                const std::function<bool(ValueId)> &matches) {
  std::vector<Spot> path;
  for (std::optional<Write> next = write; next;) {
    write = *std::exchange(next, std::nullopt);
    const Event &event = order.events[write.event];
    const Plan &plan = subject.plans[event.rank];
    Range sources = plan.rows[event.row].sources;
    Spot &spot = path.emplace_back(Spot{event.rank, event.row});
    uint32_t nextSender = event.firstSender;

    for (uint32_t i = sources.first; i < sources.end(); ++i) {
      std::optional<Write> origin;
      ValueId value = kNone;
      if (plan.operands[i].isLink())
        origin = Write{order.senders[nextSender++], write.position};
      else if (Chunk chunk =
                   plan.chunkAt(plan.operands[i].runs, write.position);
               chunk.buffer == Buffer::Input)
        value = outcome.values.leaf(event.rank, chunk.index);
      else
        origin = lastWrite(event.rank, chunk, event.slice, write.event);
      if (origin)
        value =
            outcome
                .results[outcome.firstResult[origin->event] + origin->position];
      if (matches(value)) {
        spot.operand = i;
        next = origin;
        break;
      }
    }
  }
  return path;
}

} // namespace ccc::prover
