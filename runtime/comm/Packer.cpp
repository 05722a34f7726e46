#include "runtime/comm/Packer.h"

#include <algorithm>
#include <cstring>

namespace ccc {
namespace {

struct AddressRange {
  uintptr_t begin = UINTPTR_MAX, end = 0;

  static AddressRange of(const std::byte *data, uint64_t bytes) {
    auto begin = reinterpret_cast<uintptr_t>(data);
    return bytes ? AddressRange{begin, begin + bytes} : AddressRange{};
  }
  bool overlaps(AddressRange other) const {
    return begin < other.end && other.begin < end;
  }
};

uint64_t largerBufferOf(const PreparedCall &call) {
  return std::max(call.rules.inputBytes(), call.rules.outputBytes());
}

bool differOnlyInCount(CallKey one, const CallKey &other) {
  one.count = other.count;
  return one == other;
}

/// Whether two schedules may give different bits.
bool dependsOnOrder(const Signature &signature) {
  return traitsOf(signature.collective).reduces &&
         signature.op != Operator::Min && signature.op != Operator::Max &&
         (signature.op == Operator::Average ||
          !traitsOf(signature.type).isInteger());
}

} // namespace

bool Packer::carriesOffer(const HeldCall &held) {
  const CollectiveTraits &traits = traitsOf(held.call.key.collective);
  return !traits.rooted() && !traits.uneven &&
         largerBufferOf(held.call) <= kLongestPack;
}

size_t Packer::countPackable(std::span<const HeldCall> calls) {
  if (calls.empty())
    return 0;
  const PreparedCall &first = calls.front().call;
  Signature signature = first.entry.signature();
  // The operator is a pre-multiplied sum, or a bundle's own.
  if (first.key.op >= LoadedOperator::kFirstHandle || signature.isNarrowed)
    return 0;
  auto keepsBits = [&, rounds = dependsOnOrder(signature)](
                       const PreparedCall &call) {
    return !rounds ||
           (call.program == first.program && call.plan->treatsElementsAlike);
  };
  // All inputs are read first and the outputs written in order, so the only
  // hazard is a call that reads what an earlier one writes.
  std::array<AddressRange, Stamp::kMostOffered> outputs;
  AddressRange hull;
  uint64_t packed = 0;
  size_t count = 0;
  for (; count < std::min(calls.size(), outputs.size()); ++count) {
    const HeldCall &held = calls[count];
    const BufferRules &rules = held.call.rules;
    uint64_t bytes = largerBufferOf(held.call);
    packed += bytes;
    if (held.firstExtent || bytes == 0 || bytes > kLongestCall ||
        packed > kLongestPack || !differOnlyInCount(held.call.key, first.key) ||
        !keepsBits(held.call))
      break;
    auto input = AddressRange::of(held.buffers.input, rules.inputBytes());
    if (input.overlaps(hull) &&
        std::ranges::any_of(
            std::span(outputs).first(count),
            [&](AddressRange output) { return input.overlaps(output); }))
      break;
    AddressRange output = outputs[count] =
        AddressRange::of(held.buffers.output, rules.outputBytes());
    hull = {std::min(hull.begin, output.begin), std::max(hull.end, output.end)};
  }
  return count;
}

const PreparedCall *Packer::find(Communicator &communicator,
                                 const PreparedCall &first, uint64_t count) {
  const ReadyPlan *model =
      dependsOnOrder(first.entry.signature()) ? first.plan : nullptr;
  for (const KnownPack &pack : known)
    if (pack.call.key.count == count && pack.model == model &&
        differOnlyInCount(pack.call.key, first.key))
      return &pack.call;
  Result<PreparedCall> made = communicator.preparePack(first, count, model);
  if (!made)
    return nullptr;
  KnownPack &oldest = known[packsMade++ % known.size()];
  oldest = {*made, model};
  return &oldest.call;
}

std::optional<HeldCall> Packer::prepare(Communicator &communicator,
                                        std::span<const HeldCall> calls) {
  if (!buffers)
    buffers = std::make_unique_for_overwrite<Buffers>();
  uint64_t count = 0;
  uint32_t hash = 0;
  for (const HeldCall &held : calls) {
    count += held.call.key.count;
    // The multiplier is odd, so one call that differs always changes the hash.
    hash = hash * 0x01000193U + held.call.argumentHash;
  }
  CallBuffers own{buffers->input.data(), buffers->output.data()};
  const PreparedCall *call = find(communicator, calls.front().call, count);
  if (!call)
    return std::nullopt;
  HeldCall packed{*call, call->rules.used(own)};
  packed.call.argumentHash = hash;
  blockBytes = packed.call.blockBytes;
  inputBytes = packed.call.rules.inputBytes();
  outputBytes = packed.call.rules.outputBytes();
  return packed;
}

// Each block of the packed call is that block of every call, one after another.

void Packer::pack(std::span<const HeldCall> calls) const {
  std::byte *to = buffers->input.data();
  for (uint64_t block = 0; block * blockBytes < inputBytes; ++block) {
    for (const HeldCall &held : calls) {
      uint64_t bytes = held.call.blockBytes;
      std::memcpy(to, held.buffers.input + block * bytes, bytes);
      to += bytes;
    }
  }
}

void Packer::unpack(std::span<const HeldCall> calls) const {
  const std::byte *from = buffers->output.data();
  for (const HeldCall &held : calls) {
    uint64_t bytes = held.call.blockBytes;
    for (uint64_t block = 0; block * blockBytes < outputBytes; ++block)
      std::memcpy(held.buffers.output + block * bytes,
                  from + block * blockBytes, bytes);
    from += bytes;
  }
}

} // namespace ccc
