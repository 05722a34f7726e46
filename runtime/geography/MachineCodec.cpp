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

/// Whether the last part hangs in a PCI tree as routing takes for granted.
static bool isLastPartInPlace(const std::vector<Part> &parts) {
  const Part &part = parts.back();
  if (part.kind == PartKind::Cpu || part.kind == PartKind::NvSwitch)
    return part.parent == kNone;
  return part.kind <= PartKind::Nic && part.parent < parts.size() - 1 &&
         parts[part.parent].kind <= PartKind::PciSwitch;
}

std::optional<Topology> decodeMachine(std::string_view bytes) {
  Topology machine;
  Reader reader(bytes);
  uint32_t parts = 0;
  uint64_t rate = 0;
  auto takeRate = [&](double &field) {
    field = std::bit_cast<double>(rate);
    return field >= 0;
  };
  if (!reader.get(machine.name, parts))
    return std::nullopt;
  while (machine.parts.size() < parts) {
    Part &part = machine.parts.emplace_back();
    if (!reader.get(part.kind, part.name, part.busId, part.parent, part.number,
                    part.socket, part.threads, part.cacheBytes, part.gpuDirect,
                    rate) ||
        !isLastPartInPlace(machine.parts) || !takeRate(part.bytesPerSecond))
      return std::nullopt;
  }
  if (machine.all(PartKind::Cpu).empty())
    return std::nullopt;
  while (!reader.atEnd()) {
    Wire &wire = machine.wires.emplace_back();
    if (!reader.get(wire.from, wire.to, wire.kind, wire.count, rate) ||
        std::max(wire.from, wire.to) >= parts || wire.kind > WireKind::Xgmi ||
        !takeRate(wire.bytesPerSecond))
      return std::nullopt;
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
