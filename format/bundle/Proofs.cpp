// Proofs are binary, not part of the manifest, because every process that
// starts decodes thousands of them.

#include "format/Limits.h"
#include "format/Text.h"
#include "format/bundle/Bytes.h"
#include "format/bundle/Sections.h"

#include <bit>
#include <optional>

namespace ccc::bundle {
namespace {

/// Its length, eight numbers and three empty lists.
constexpr uint64_t kLeastProofBytes = 12;

/// Records refer to protocols by their place in a table of names, so the file
/// does not depend on how this version numbers them.
class ProtocolTable {
public:
  explicit ProtocolTable(const std::vector<ProvenShape> &proofs) {
    ProtocolSet used = 0;
    for (const ProvenShape &proof : proofs)
      used |= setOf(proof.shape.tuning.protocol) | proof.shape.withinNode |
              proof.shape.betweenNodes;
    for (; used != 0; used &= used - 1)
      members.push_back(1U << std::countr_zero(used));
  }

  explicit ProtocolTable(ByteReader &in)
      : members(in.list(/*itemBytes=*/1, [&] {
          std::optional<Protocol> protocol = parseProtocol(in.string());
          return protocol ? setOf(*protocol) : kUnknown;
        })) {}

  void write(ByteWriter &out) const {
    out.list(members, [&](ProtocolSet member) {
      out.string(nameOf(static_cast<Protocol>(std::countr_zero(member))));
    });
  }

  uint32_t toPlaces(ProtocolSet set) const {
    uint32_t places = 0;
    for (size_t i = 0; i < members.size(); ++i)
      if ((set & members[i]) != 0)
        places |= 1U << i;
    return places;
  }

  /// Nothing, if one of them is not a protocol of this version.
  std::optional<ProtocolSet> fromPlaces(uint32_t places) const {
    ProtocolSet set = 0;
    for (; places != 0; places &= places - 1) {
      size_t place = std::countr_zero(places);
      if (place >= members.size() || members[place] == kUnknown)
        return std::nullopt;
      set |= members[place];
    }
    return set;
  }

  std::optional<Protocol> at(uint32_t place) const {
    if (place >= members.size() || members[place] == kUnknown)
      return std::nullopt;
    return static_cast<Protocol>(std::countr_zero(members[place]));
  }

private:
  static constexpr ProtocolSet kUnknown = 0;

  /// Each is a set of one protocol.
  std::vector<ProtocolSet> members;
};

} // namespace

static std::string encodeProof(const ProvenShape &proof,
                               const ProtocolTable &protocols) {
  const Shape &shape = proof.shape;
  ByteWriter out;
  auto writeNumber = [&](uint32_t value) { out.number(value); };
  out.number(proof.depth);
  out.number(shape.ranks);
  out.number(shape.root);
  out.number(shape.tuning.slices);
  out.number(shape.tuning.channels);
  out.number(
      std::countr_zero(protocols.toPlaces(setOf(shape.tuning.protocol))));
  out.number(protocols.toPlaces(shape.withinNode));
  out.number(protocols.toPlaces(shape.betweenNodes));
  out.fixedList(shape.parameters);
  out.list(shape.nodeOf, writeNumber);
  out.list(shape.order, writeNumber);
  return out.take();
}

std::string encodeProofs(const std::vector<ProvenShape> &proofs) {
  ProtocolTable protocols(proofs);
  ByteWriter out;
  protocols.write(out);
  out.list(proofs, [&](const ProvenShape &proof) {
    out.string(encodeProof(proof, protocols));
  });
  return out.take();
}

std::string encodeWindows(const std::vector<ProvenShape> &proofs) {
  ByteWriter out;
  for (const ProvenShape &proof : proofs)
    out.number(proof.window);
  return out.take();
}

/// Nothing, if the shape has a protocol or a trailing field from a later
/// version: no call of this version has that shape.
static std::optional<ProvenShape> decodeProof(ByteReader &in,
                                              const ProtocolTable &protocols) {
  ProvenShape proof;
  Shape &shape = proof.shape;
  auto readNumber = [&] { return in.number(); };
  proof.depth = in.number();
  shape.ranks = in.number();
  shape.root = in.number();
  shape.tuning.slices = in.number();
  shape.tuning.channels = in.number();
  std::optional<Protocol> protocol = protocols.at(in.number());
  std::optional<ProtocolSet> withinNode = protocols.fromPlaces(in.number());
  std::optional<ProtocolSet> betweenNodes = protocols.fromPlaces(in.number());
  shape.parameters = in.fixedList<int64_t>();
  shape.nodeOf = in.list(/*itemBytes=*/1, readNumber);
  shape.order = in.list(/*itemBytes=*/1, readNumber);
  if (!protocol || !withinNode || !betweenNodes || !in.atEnd())
    return std::nullopt;
  shape.tuning.protocol = *protocol;
  shape.withinNode = *withinNode;
  shape.betweenNodes = *betweenNodes;
  return proof;
}

static bool isPermutation(const std::vector<uint32_t> &table) {
  std::vector<bool> seen(table.size());
  for (uint32_t entry : table) {
    if (entry >= table.size() || seen[entry])
      return false;
    seen[entry] = true;
  }
  return true;
}

/// The name of a field that no prover could have given, or null.
static const char *findImpossibleField(const ProvenShape &proof,
                                       const Program &program) {
  const Shape &shape = proof.shape;
  auto within = [](uint32_t value, uint32_t limit) {
    return value >= 1 && value <= limit;
  };
  if (!within(proof.depth, limits::kDepth))
    return "depth";
  if (proof.window > (shape.nodeOf.empty() ? limits::kRows : limits::kWindow))
    return "window";
  if (!within(shape.ranks, limits::kRanks))
    return "rank count";
  if (shape.root >= shape.ranks)
    return "root";
  if (!within(shape.tuning.slices, limits::kSlices))
    return "slice count";
  if (!within(shape.tuning.channels, limits::kChannels))
    return "channel count";
  if (!shape.parameters.empty() &&
      shape.parameters.size() != program.parameters.size())
    return "parameter count";
  if (!shape.nodeOf.empty() && shape.nodeOf.size() != shape.ranks)
    return "node layout";
  if (!shape.order.empty() &&
      (shape.order.size() != shape.ranks || !isPermutation(shape.order)))
    return "team order";
  return nullptr;
}

tl::expected<std::vector<ProvenShape>, std::string>
decodeProofs(std::string_view bytes, std::string_view windows,
             const Program &program) {
  ByteReader in(bytes), windowReader(windows);
  ProtocolTable protocols(in);
  uint32_t count = in.length(kLeastProofBytes);
  std::vector<ProvenShape> proofs;
  proofs.reserve(count);
  for (uint32_t i = 0; i < count; ++i) {
    ByteReader record(in.string());
    std::optional<ProvenShape> proof = decodeProof(record, protocols);
    if (record.failed())
      return tl::unexpected(concat("its proof ", i, " is malformed"));
    uint32_t window = windows.empty() ? 0 : windowReader.number();
    if (!proof)
      continue;
    proof->window = window;
    if (const char *field = findImpossibleField(*proof, program))
      return tl::unexpected(
          concat("its proof ", i, " has an impossible ", field));
    proofs.push_back(std::move(*proof));
  }
  if (in.failed() || !in.atEnd())
    return tl::unexpected<std::string>("its proof section is malformed");
  if (windowReader.failed() || !windowReader.atEnd())
    return tl::unexpected<std::string>("its window section is malformed");
  return proofs;
}

} // namespace ccc::bundle
