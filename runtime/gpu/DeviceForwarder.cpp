#include "runtime/gpu/DeviceForwarder.h"

#include "runtime/gpu/Gateway.h"

namespace ccc {

Result<DeviceForwarder> DeviceForwarder::create(const ForwardingPasses &passes,
                                                Table lengthPass,
                                                Table dataPass,
                                                const Fabric &fabric,
                                                Gateway *gateway) {
  auto arrivals = std::as_bytes(std::span(passes.arrivals));
  uint64_t tableBytes = passes.entries * sizeof(kernel::Extent);
  Result<Address> memory = fabric.take(tableBytes + arrivals.size());
  if (!memory)
    return tl::unexpected(memory.error());
  if (!arrivals.empty())
    if (Status status = fabric.device().upload(*memory + tableBytes, arrivals);
        !status)
      return tl::unexpected(status.error());

  DeviceForwarder made;
  made.longestForwarded = passes.longestForwarded;
  made.forwarding = {.table = *memory,
                     .arrivals = *memory + tableBytes,
                     .givenEntries = passes.givenEntries,
                     .entries = passes.entries,
                     .arrivalCount = sizeOf(passes.arrivals),
                     .slices = dataPass.grid.slices};
  if (dataPass.routes) {
    Result<Gateway::Notice> notice = gateway->takeNotice(passes.entries + 1);
    if (!notice)
      return tl::unexpected(notice.error());
    made.notice = notice->words;
    made.forwarding.notice = notice->address;
  }
  made.filling.general = dataPass.general;
  made.lengthPass = std::move(lengthPass);
  made.dataPass = std::move(dataPass);
  return made;
}

void DeviceForwarder::enqueue(Queue &queue, Endpoint &endpoint, Stream stream,
                              const Queue::Entry &last,
                              std::span<const BlockExtent> blocks) const {
  auto entryFor = [&](const Table &table, kernel::Call call) {
    call.argumentHash = last.call.argumentHash;
    call.tag = last.call.tag;
    return Queue::Entry{.table = &table, .call = call, .general = last.general};
  };

  Queue::Entry fill = entryFor(filling, {.op = kernel::kFillsTable});
  fill.forwarding = forwarding;
  fill.extents = {sizeOf(queue.extents), forwarding.givenEntries};
  for (const BlockExtent &block : blocks)
    queue.extents.push_back(
        {block.bytes,
         dataPass.cutOf(block.bytes <= longestForwarded ? block.bytes : 0)});
  queue.add(endpoint, stream, fill);

  Queue::Entry lengths =
      entryFor(lengthPass, lengthPass.callFor(sizeof(kernel::Extent)));
  lengths.call.input = lengths.call.output = forwarding.table;
  queue.add(endpoint, stream, lengths);

  Queue::Entry data = entryFor(dataPass, dataPass.callFor(0));
  data.call.input = last.call.input;
  data.call.output = last.call.output;
  data.call.op = kernel::kFollowsTable;
  data.forwarding = forwarding;
  data.notice = notice;
  // For their offsets.
  data.extents = last.extents;
  queue.add(endpoint, stream, data);
}

} // namespace ccc
