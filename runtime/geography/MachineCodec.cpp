#include "runtime/geography/MachineCodec.h"

#include "runtime/bootstrap/Wire.h"

#include <algorithm>
#include <bit>

namespace ccc::topo {

std::string encodeMachine(const Topology &machine) {
  Writer writer;
  writer.put(machine.name, sizeOf(machine.parts));
  for (const Part &part : machine.parts)
    writer.put(part.kind, part.name, part.busId, part.parent, part.number,
               part.socket, part.threads, part.cacheBytes, part.gpuDirect,
               std::bit_cast<uint64_t>(part.bytesPerSecond));
  for (const Wire &wire : machine.wires)
    writer.put(wire.from, wire.to, wire.kind, wire.count,
               std::bit_cast<uint64_t>(wire.bytesPerSecond));
  return writer.take();
}

std::optional<Topology> decodeMachine(std::string_view bytes) {
  Topology machine;
  Reader reader(bytes);
  uint32_t parts = 0;
  uint64_t rate = 0;
  if (!reader.get(machine.name, parts))
    return std::nullopt;
  while (machine.parts.size() < parts) {
    Part &part = machine.parts.emplace_back();
    if (!reader.get(part.kind, part.name, part.busId, part.parent, part.number,
                    part.socket, part.threads, part.cacheBytes, part.gpuDirect,
                    rate) ||
        (part.parent >= parts && part.parent != kNone))
      return std::nullopt;
    part.bytesPerSecond = std::bit_cast<double>(rate);
  }
  while (!reader.atEnd()) {
    Wire &wire = machine.wires.emplace_back();
    if (!reader.get(wire.from, wire.to, wire.kind, wire.count, rate) ||
        std::max(wire.from, wire.to) >= parts)
      return std::nullopt;
    wire.bytesPerSecond = std::bit_cast<double>(rate);
  }
  return machine;
}

std::string encodeLayout(Topology machine) {
  machine.name.clear();
  for (Part &part : machine.parts) {
    part.name.clear();
    part.busId.clear();
    std::ranges::fill(part.threads, 0);
  }
  return encodeMachine(machine);
}

} // namespace ccc::topo
