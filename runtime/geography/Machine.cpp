#include "runtime/geography/Machine.h"

#include "runtime/topology/Speeds.h"

#include <algorithm>
#include <numeric>

namespace ccc::topo {
namespace {

template <typename Predicate>
uint32_t findPart(const Topology &machine, PartKind kind, Predicate matches) {
  for (uint32_t index : machine.all(kind))
    if (matches(machine.parts[index]))
      return index;
  return kNone;
}

void addBelow(Topology &machine, uint32_t parent, Part device,
              double bytesPerSecond) {
  device.parent = parent;
  device.number = static_cast<int32_t>(machine.all(device.kind).size());
  machine.join({.from = parent,
                .to = sizeOf(machine.parts),
                .bytesPerSecond = bytesPerSecond});
  machine.parts.push_back(std::move(device));
}

double rateOfSlot(const Topology &machine, uint32_t device) {
  auto wire = std::ranges::find(machine.wires, device, &Wire::from);
  return wire == machine.wires.end() ? pciSpeed(0, 0) : wire->bytesPerSecond;
}

/// What becomes of a part's index when the NICs go.
uint32_t indexWithoutNics(const Topology &machine, uint32_t part) {
  if (part == kNone)
    return kNone;
  return part - std::ranges::count(std::span(machine.parts).first(part),
                                   PartKind::Nic, &Part::kind);
}

Topology withoutNics(const Topology &machine) {
  auto stays = [&](uint32_t part) {
    return machine.parts[part].kind != PartKind::Nic;
  };
  Topology bare{machine.name};
  for (const Part &part : machine.parts)
    if (part.kind != PartKind::Nic)
      bare.parts.emplace_back(part).parent =
          indexWithoutNics(machine, part.parent);
  for (const Wire &wire : machine.wires)
    if (stays(wire.from) && stays(wire.to))
      bare.wires.push_back({indexWithoutNics(machine, wire.from),
                            indexWithoutNics(machine, wire.to), wire.kind,
                            wire.count, wire.bytesPerSecond});
  return bare;
}

bool areOnePart(const Part &one, const Part &other) {
  if (one.kind != other.kind)
    return false;
  if (one.kind == PartKind::Cpu)
    return one.number == other.number;
  if (one.kind == PartKind::Nic)
    return one.name == other.name;
  return one.kind == PartKind::NvSwitch || one.busId == other.busId;
}

/// For each part of `view`, its index in `machine`, which gains the new ones.
std::vector<uint32_t> mergeParts(Topology &machine, const Topology &view) {
  // Bus ids may repeat, so each part is matched only once.
  std::vector<uint32_t> unmatched(machine.parts.size()), places;
  std::iota(unmatched.begin(), unmatched.end(), 0);
  for (const Part &part : view.parts) {
    auto known = std::ranges::find_if(unmatched, [&](uint32_t index) {
      return areOnePart(machine.parts[index], part);
    });
    if (known == unmatched.end()) {
      auto number = static_cast<int32_t>(machine.all(part.kind).size());
      places.push_back(sizeOf(machine.parts));
      machine.parts.push_back(part);
      if (part.kind == PartKind::Gpu || part.kind == PartKind::Nic)
        machine.parts.back().number = number;
      continue;
    }
    Part &merged = machine.parts[places.emplace_back(*known)];
    unmatched.erase(known);
    merged.gpuDirect |= part.gpuDirect;
    for (uint32_t thread : part.threads)
      if (std::ranges::count(merged.threads, thread) == 0)
        merged.threads.push_back(thread);
  }
  return places;
}

} // namespace

uint32_t findCpu(const Topology &machine, const CoreSet &cores) {
  uint32_t found = findPart(machine, PartKind::Cpu, [&](const Part &cpu) {
    return std::ranges::any_of(cpu.threads, [&](uint32_t thread) {
      return thread < cores.size() && cores[thread];
    });
  });
  return found == kNone ? machine.all(PartKind::Cpu).front() : found;
}

uint32_t findDevice(const Topology &machine, const Part &device) {
  uint32_t found = findPart(machine, device.kind, [&](const Part &part) {
    return !part.busId.empty() && part.busId == device.busId;
  });
  if (found != kNone || device.kind != PartKind::Nic)
    return found;
  return findPart(machine, PartKind::Nic, [&](const Part &nic) {
    return namesNic(nic.name, device.name);
  });
}

bool namesNic(std::string_view name, std::string_view nic) {
  return name == nic || name == nic.substr(0, nic.find(':'));
}

void addGpu(Topology &machine, Part gpu, uint32_t cpu) {
  addBelow(machine, cpu, std::move(gpu), pciSpeed(0, 0));
}

Topology withNics(const Topology &machine, std::span<const Part> nics) {
  Topology fitted = withoutNics(machine);
  for (const Part &nic : nics) {
    uint32_t place = findDevice(machine, nic);
    if (place == kNone)
      addBelow(fitted, fitted.all(PartKind::Cpu).front(), nic,
               std::max(pciSpeed(0, 0), nic.bytesPerSecond));
    else
      addBelow(fitted, indexWithoutNics(machine, machine.parts[place].parent),
               nic, rateOfSlot(machine, place));
  }
  return fitted;
}

void dropNics(Cluster &cluster) {
  for (Seat &seat : cluster.seats) {
    const Topology &machine =
        cluster.machines[cluster.nodes[seat.node].machine];
    seat.cpu = indexWithoutNics(machine, seat.cpu);
    seat.gpu = indexWithoutNics(machine, seat.gpu);
  }
  for (Topology &machine : cluster.machines)
    machine = withoutNics(machine);
}

void mergeView(Topology &machine, const Topology &view) {
  size_t known = machine.parts.size();
  std::vector<uint32_t> places = mergeParts(machine, view);
  for (Part &part : std::span(machine.parts).subspan(known))
    if (part.parent != kNone)
      part.parent = places[part.parent];
  for (Wire wire : view.wires) {
    wire.from = places[wire.from];
    wire.to = places[wire.to];
    // A part keeps the place in the PCI tree that it has.
    bool fits = wire.kind != WireKind::Pci ||
                machine.parts[wire.from].parent == wire.to ||
                machine.parts[wire.to].parent == wire.from;
    if (fits && std::ranges::none_of(machine.wires, [&](const Wire &other) {
          return other.from == wire.from && other.to == wire.to &&
                 other.kind == wire.kind;
        }))
      machine.wires.push_back(wire);
  }
}

} // namespace ccc::topo
