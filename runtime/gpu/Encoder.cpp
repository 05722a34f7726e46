#include "runtime/gpu/Encoder.h"

#include "format/kernel/Tables.h"

#include <algorithm>
#include <utility>

namespace ccc {
namespace {

using kernel::Address;

class Image {
public:
  explicit Image(Address base) : base(base) {}

  template <typename T>
  Address add(const std::vector<T> &array) {
    constexpr size_t kAlignment = 16;
    size_t offset = bytes.size();
    auto raw = std::as_bytes(std::span(array));
    bytes.resize(offset +
                 (raw.size() + kAlignment - 1) / kAlignment * kAlignment);
    std::ranges::copy(raw, bytes.data() + offset);
    return base + offset;
  }

  std::vector<std::byte> bytes;

private:
  Address base;
};

uint32_t flagOf(Protocol protocol) {
  if (protocol == Protocol::LL)
    return kernel::kHasLL;
  return protocol == Protocol::LL128 ? kernel::kHasLL128 : kernel::kHasSimple;
}

/// Appends one channel's lanes.
class ChannelEncoder {
public:
  ChannelEncoder(const ConnectedPlan &channel, uint32_t longestSlice,
                 Image &image, std::vector<kernel::Lane> &lanes)
      : channel(channel), plan(*channel.plan), longestSlice(longestSlice),
        image(image), lanes(lanes), uses(plan.links.size()) {}

  void run() {
    uint32_t next = sizeOf(lanes);
    for (const Lane &lane : plan.lanes)
      positions.push_back(lane.steps.empty() ? kNone : next++);
    besideLanes = next - sizeOf(lanes) > 1;
    for (const Lane &lane : plan.lanes)
      if (!lane.steps.empty())
        lanes.push_back(encode(lane));
    for (const Wait &wait : plan.waits)
      if (positions[wait.lane] != kNone)
        lanes[positions[wait.lane]].isAwaited = 1;
  }

private:
  kernel::Place placeOf(Chunk chunk) const {
    auto buffer = static_cast<uint32_t>(chunk.buffer);
    if (chunk.buffer == Buffer::Scratch)
      return {buffer, chunk.index};
    return {buffer, chunk.index / plan.parts, chunk.index % plan.parts};
  }

  kernel::Operand encode(const Operand &operand) {
    if (operand.isLink())
      return {.link = channel.links[operand.link],
              .ahead = uses[operand.link]++,
              .site = operand.site};
    std::vector<kernel::Place> places;
    plan.forEachChunk(operand.runs,
                      [&](Chunk chunk) { places.push_back(placeOf(chunk)); });
    return {.places = image.add(places), .site = operand.site};
  }

  void addOperands(const Row &row, kernel::Row &result) {
    std::vector<Operand> operands;
    for (Range side : {row.sources, row.destinations})
      std::ranges::copy(side.of(plan.operands), std::back_inserter(operands));
    std::vector<kernel::Operand> encoded(operands.size());
    for (size_t i = 0; i < operands.size(); ++i)
      encoded[i] = encode(operands[i]);
    for (size_t i = operands.size(); i-- > 0;) {
      uint32_t link = operands[i].link;
      if (link == kNone || std::exchange(uses[link], 0) == 0)
        continue;
      encoded[i].isLastUse = 1;
      const LinkEnd &end = plan.links[link];
      result.flags |= flagOf(end.protocol);
      if (end.protocol == Protocol::Direct &&
          end.direction == Direction::Send &&
          !std::ranges::count(lendingLinks, link))
        lendingLinks.push_back(link);
    }
    result.operands = image.add(encoded);
  }

  kernel::Row encode(const Row &row, uint32_t firstOfStep) {
    kernel::Row result{.sources = row.sources.count,
                       .destinations = row.destinations.count,
                       .width = row.width,
                       .afterCount = row.after.count,
                       .flags = (row.final ? kernel::kFinal : 0U) |
                                (besideLanes ? kernel::kBesideLanes : 0U)};
    addOperands(row, result);
    std::vector<kernel::Place> shape;
    plan.forEachChunk(row.shape, [&](Chunk chunk) {
      shape.push_back(placeOf(plan.extentOf(chunk)));
    });
    result.shape = image.add(shape);
    std::vector<uint32_t> after;
    for (uint32_t earlier : row.after.of(plan.after))
      after.push_back(earlier - firstOfStep);
    result.after = image.add(after);
    if (std::optional<Chunk> lent = plan.lentChunk(row))
      result.lent = image.add(std::vector{placeOf(*lent)});
    if (row.guard != kNone) {
      const Guard &guard = plan.guards[row.guard];
      result.flags |=
          kernel::kGuarded | (guard.above ? kernel::kGuardAbove : 0U);
      result.guardBytes = guard.bytes;
      result.guardPlace = placeOf(guard.chunk);
    }
    return result;
  }

  kernel::Step encode(const Step &step) {
    std::vector<kernel::Row> rows;
    for (const Row &row : step.rows.of(plan.rows))
      rows.push_back(encode(row, step.rows.first));
    std::vector<kernel::Wait> waits;
    for (const Wait &wait : step.waits.of(plan.waits))
      if (positions[wait.lane] != kNone)
        waits.push_back({positions[wait.lane],
                         sizeOf(plan.lanes[wait.lane].steps), wait.steps,
                         wait.previousTile});
    return {.rows = image.add(rows),
            .waits = image.add(waits),
            .rowCount = sizeOf(rows),
            .waitCount = sizeOf(waits),
            .slice = step.slice};
  }

  kernel::Lane encode(const Lane &lane) {
    lendingLinks.clear();
    std::vector<kernel::Step> steps(lane.steps.size());
    for (size_t i = 0; i < steps.size(); ++i)
      steps[i] = encode(lane.steps[i]);
    std::vector<kernel::Operand> lenders(lendingLinks.size());
    for (size_t i = 0; i < lenders.size(); ++i)
      lenders[i] = {.link = channel.links[lendingLinks[i]], .isLastUse = 1};
    return {.steps = image.add(steps),
            .lenders = image.add(lenders),
            .scratch = channel.scratch,
            .stepCount = sizeOf(steps),
            .lenderCount = sizeOf(lenders),
            .share = plan.share,
            .slices = plan.slices,
            .width = plan.width,
            .longestSlice = longestSlice};
  }

  const ConnectedPlan &channel;
  const Plan &plan;
  uint32_t longestSlice;
  Image &image;
  std::vector<kernel::Lane> &lanes;
  /// Of the plan's lanes among `lanes`; kNone for one without steps.
  std::vector<uint32_t> positions;
  bool besideLanes = false;
  /// How often the row being encoded has used each link.
  std::vector<uint32_t> uses;
  /// Those of the lane being encoded.
  std::vector<uint32_t> lendingLinks;
};

} // namespace

EncodedTables encodeTables(std::span<const ConnectedPlan> channels,
                           uint32_t longestSlice, Address base) {
  Image image(base);
  std::vector<kernel::Lane> lanes;
  for (const ConnectedPlan &channel : channels)
    ChannelEncoder(channel, longestSlice, image, lanes).run();
  Address address = image.add(lanes);
  return {std::move(image.bytes), address, sizeOf(lanes)};
}

} // namespace ccc
