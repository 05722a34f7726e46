// Follows the references that cross elements: dependencies, and messages.

#include "tools/ccc/import/Algo.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace ccc::msccl {
namespace {

/// The steps at each end of a link, in order.
struct Traffic {
  std::vector<uint32_t> sends, receives;
};
/// By sender, receiver and channel.
using TrafficMap = std::map<std::tuple<uint32_t, uint32_t, uint32_t>, Traffic>;

/// For each step, the first one from there on in its block that publishes.
std::vector<uint32_t> findPublishers(const Algo &algo) {
  std::vector<uint32_t> publishers(algo.steps.size());
  for (const ThreadBlock &block : algo.blocks)
    for (uint32_t next = kNone, i = block.steps.end(); i-- > block.steps.first;)
      publishers[i] = next = algo.steps[i].publishes ? i : next;
  return publishers;
}

tl::expected<uint32_t, std::string>
findAwaited(const Algo &algo, uint32_t index,
            const std::vector<uint32_t> &publishers) {
  const XmlStep &step = algo.steps[index];
  uint32_t gpu = algo.blocks[step.block].gpu;
  auto siblings = algo.gpus[gpu].blocks.of(algo.blocks);
  auto block =
      std::ranges::find(siblings, step.dependencyBlock, &ThreadBlock::id);
  if (block == siblings.end())
    return tl::unexpected(concat("depid=\"", step.dependencyBlock,
                                 "\", but GPU ", gpu, " has no such <tb>"));
  auto refuse = [&](const auto &...pieces) {
    return tl::unexpected(concat(
        "deps=\"", static_cast<int32_t>(step.dependencyStep), "\", but <tb> ",
        block->id, ", of line ", block->position.line, ", ", pieces...));
  };
  if (step.dependencyStep >= block->steps.count)
    return refuse("has ", counted(block->steps.count, "step"));
  uint32_t awaited = publishers[block->steps.first + step.dependencyStep];
  if (awaited == kNone)
    return refuse("has no step with hasdep=\"1\" from there on");
  if (algo.steps[awaited].block == step.block && awaited >= index)
    return refuse("is its own, and would wait for itself");
  return awaited;
}

/// Adds a step to one end of a link, which only one block may use.
tl::expected<void, std::string> addToEnd(const Algo &algo, uint32_t index,
                                         std::vector<uint32_t> &end,
                                         std::string_view way, uint32_t peer) {
  end.push_back(index);
  const ThreadBlock &block = algo.blocks[algo.steps[index].block];
  const ThreadBlock &owner = algo.blocks[algo.steps[end.front()].block];
  if (&block == &owner)
    return {};
  return tl::unexpected(
      algo.describe(block.position, "tb",
                    concat(way, " GPU ", peer, " on chan ", block.channel,
                           ", as does the one of line ", owner.position.line)));
}

/// Warns only of the first fault, since the later ones mostly follow from it.
void matchMessages(Algo &algo, const Traffic &link) {
  auto warn = [&](uint32_t step, const auto &...pieces) {
    if (algo.warnings.empty())
      algo.warnings.push_back(
          algo.describe(algo.steps[step].position, "step", concat(pieces...)));
  };
  size_t pairs = std::min(link.sends.size(), link.receives.size());
  for (size_t i = 0; i < pairs; ++i) {
    const XmlStep &send = algo.steps[link.sends[i]];
    XmlStep &receive = algo.steps[link.receives[i]];
    if (send.count == receive.count)
      receive.sender = link.sends[i];
    else
      warn(link.receives[i], "receives ", counted(receive.count, "chunk"),
           ", but the one of line ", send.position.line, " sends ", send.count);
  }
  if (link.sends.size() > pairs)
    warn(link.sends[pairs], "sends a message that no step receives");
  if (link.receives.size() > pairs)
    warn(link.receives[pairs], "receives a message that no step sends");
}

} // namespace

tl::expected<void, std::string> connectSteps(Algo &algo) {
  std::vector<uint32_t> publishers = findPublishers(algo);
  TrafficMap links;
  for (uint32_t index = 0; index < algo.steps.size(); ++index) {
    XmlStep &step = algo.steps[index];
    if (step.dependencyBlock != kNone) {
      auto awaited = findAwaited(algo, index, publishers);
      if (!awaited)
        return tl::unexpected(
            algo.describe(step.position, "step",
                          "has a dangling dependency: " + awaited.error()));
      step.awaited = *awaited;
    }
    const ThreadBlock &block = algo.blocks[step.block];
    tl::expected<void, std::string> added;
    if (step.type->sends)
      added = addToEnd(algo, index,
                       links[{block.gpu, block.sendPeer, block.channel}].sends,
                       "sends to", block.sendPeer);
    if (added && step.type->receives)
      added = addToEnd(
          algo, index,
          links[{block.receivePeer, block.gpu, block.channel}].receives,
          "receives from", block.receivePeer);
    if (!added)
      return added;
  }
  for (const auto &[key, link] : links)
    matchMessages(algo, link);
  return {};
}

} // namespace ccc::msccl
