#include "tools/ccc/import/Storage.h"

#include <algorithm>
#include <tuple>

namespace ccc::msccl {
namespace {

/// Of the scratch that stands in for each Buffer.
constexpr std::array<std::string_view, 3> kScratchNames = {"in_copy",
                                                           "out_copy", "s"};

struct SlotKey {
  uint32_t gpu = 0;
  Chunk chunk;
  uint32_t part = 0;

  auto operator<=>(const SlotKey &) const = default;
};

struct Slot {
  SlotKey key;
  /// The slot that follows it in some operand.
  Slot *next = nullptr;
  bool hasPrevious = false;
  Spot spot;
};

class Allocator {
public:
  Allocator(const Algo &algo, const Trace &trace)
      : algo(algo), trace(trace), slotOf(trace.versions.size()) {
    storage.areas = {{"in", {}}, {"out", {}}};
    storage.spots.resize(trace.versions.size());
  }

  Storage run(std::span<const VersionList> operands) {
    storage.copiesFirst = std::ranges::any_of(
        operands, [&](const auto &operand) { return straddlesKept(operand); });
    for (const VersionList &operand : operands) {
      Slot *previous = nullptr;
      for (uint32_t version : operand) {
        Slot *slot = place(version);
        if (previous && slot && !previous->next && !slot->hasPrevious &&
            slot->key.chunk.buffer == previous->key.chunk.buffer) {
          previous->next = slot;
          slot->hasPrevious = true;
        }
        previous = slot;
      }
    }
    for (Buffer buffer : {Buffer::Input, Buffer::Output, Buffer::Scratch})
      if (!layOutWhole(buffer))
        layOutInRuns(buffer);
    for (size_t version = 0; version < slotOf.size(); ++version)
      if (slotOf[version])
        storage.spots[version] = slotOf[version]->spot;
    return std::move(storage);
  }

private:
  bool isInOutput(const Version &version) const {
    return version.chunk.buffer == Buffer::Output &&
           algo.has(version.gpu, Buffer::Output);
  }
  bool isKept(const Version &version) const {
    return isInOutput(version) && version.input != kNone &&
           version.next == kNone;
  }

  /// Whether it has both chunks that were written and ones that never are.
  bool straddlesKept(const VersionList &operand) const {
    bool hasKept = false, hasWritten = false;
    for (uint32_t version : operand) {
      hasKept |= isKept(trace.versions[version]);
      hasWritten |= !trace.versions[version].isInitial;
    }
    return hasKept && hasWritten;
  }

  /// Sets the version's spot, or else returns its slot of scratch.
  Slot *place(uint32_t index) {
    const Version *version = &trace.versions[index];
    if (version->input != kNone && !(storage.copiesFirst && isKept(*version))) {
      storage.spots[index] = {kInputArea, version->input};
      return nullptr;
    }
    // A read that came too early must meet the write, for the prover to say so.
    if (version->isInitial && version->next != kNone)
      version = &trace.versions[version->next];
    uint32_t ownPart = version->chunk.index % algo.parts;
    uint32_t part = version->part == kNone ? ownPart : version->part;
    if (isInOutput(*version) && (part == ownPart || version->next == kNone)) {
      storage.spots[index] = {kOutputArea, version->chunk.index};
      return nullptr;
    }
    SlotKey key{version->gpu, version->chunk, part};
    return slotOf[index] = &slots.try_emplace(key, Slot{key}).first->second;
  }

  uint32_t areaCalled(const std::string &name) {
    auto [entry, isNew] = areaByName.try_emplace(name, sizeOf(storage.areas));
    if (isNew)
      storage.areas.push_back({name, {}});
    return entry->second;
  }

  /// One area with the file's own offsets, if its parts are in the same order
  /// as a buffer's and not too much of it would be unused.
  bool layOutWhole(Buffer buffer) {
    constexpr uint64_t kMostChunksForSlot = 4;
    std::vector<Slot *> members;
    uint32_t chunks = 0;
    for (auto &[key, slot] : slots) {
      if (key.chunk.buffer != buffer)
        continue;
      if (key.part != key.chunk.index % algo.parts)
        return false;
      members.push_back(&slot);
      chunks = std::max(chunks, key.chunk.index + 1);
    }
    if (members.empty() ||
        uint64_t{chunks} * algo.ranks() > kMostChunksForSlot * members.size())
      return false;
    uint32_t area =
        areaCalled(std::string(kScratchNames[static_cast<size_t>(buffer)]));
    for (uint32_t gpu = 0; gpu < algo.ranks(); ++gpu)
      storage.areas[area].extents[gpu] = {chunks, 0, 1};
    for (Slot *slot : members)
      slot->spot = {area, slot->key.chunk.index};
    return true;
  }

  /// Named after its first chunk, which may also start areas for other parts.
  uint32_t newAreaAt(const SlotKey &key) {
    std::string name = concat(
        kScratchNames[static_cast<size_t>(key.chunk.buffer)], key.chunk.index);
    uint32_t earlier = areasAt[{key.gpu, key.chunk}]++;
    return areaCalled(earlier == 0 ? name : concat(name, '_', earlier));
  }

  /// Makes an area of the slots from `slot` on whose parts advance evenly, and
  /// returns the first of the rest.
  Slot *layOutRun(Slot *slot) {
    const SlotKey &first = slot->key;
    uint32_t area = newAreaAt(first);
    Area::Extent extent{0, first.part, 1};
    if (slot->next && algo.parts > 1)
      extent.stride =
          (slot->next->key.part + algo.parts - first.part) % algo.parts;
    for (uint32_t part = first.part; slot && slot->key.part == part;
         slot = slot->next, part = (part + extent.stride) % algo.parts)
      slot->spot = {area, extent.chunks++};
    storage.areas[area].extents[first.gpu] = extent;
    return slot;
  }

  void layOutInRuns(Buffer buffer) {
    for (auto &[key, slot] : slots)
      if (key.chunk.buffer == buffer && !slot.hasPrevious)
        for (Slot *rest = &slot; rest;)
          rest = layOutRun(rest);
  }

  const Algo &algo;
  const Trace &trace;
  Storage storage;
  std::map<SlotKey, Slot> slots;
  /// By version; null if it is not in scratch.
  std::vector<Slot *> slotOf;
  std::map<std::string, uint32_t> areaByName;
  /// How many areas start at each chunk of each GPU.
  std::map<std::pair<uint32_t, Chunk>, uint32_t> areasAt;
};

} // namespace

Storage assignStorage(const Algo &algo, const Trace &trace,
                      std::span<const VersionList> operands) {
  return Allocator(algo, trace).run(operands);
}

} // namespace ccc::msccl
