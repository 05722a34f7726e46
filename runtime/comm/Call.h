// A collective call, as the user passed it and once it has been checked.

#ifndef CCC_RUNTIME_COMM_CALL_H
#define CCC_RUNTIME_COMM_CALL_H

#include "format/Collective.h"
#include "format/Element.h"
#include "runtime/catalog/LoadedOperator.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ccc {

/// The arguments that ranks must agree on, unchecked. Those that a collective
/// does not have are 0. Where ranks share a table of counts, `count` is their
/// mean, rounded up.
struct CallKey {
  /// What `op` becomes for a pre-multiplied sum. No cccRedOp_t is so large.
  static constexpr uint32_t kFactorGiven = UINT32_MAX - 1,
                            kFactorOnDevice = UINT32_MAX;

  uint64_t count = 0;
  uint32_t datatype = 0;
  uint32_t op = 0;
  int32_t root = 0;
  Collective collective = Collective::Barrier;

  bool operator==(const CallKey &) const = default;
};

/// What a caller's buffers hold.
struct BufferElement {
  BufferElement(ElementType type)
      : name(traitsOf(type).name), bytes(traitsOf(type).bytes),
        alignment(traitsOf(type).alignment()) {}
  BufferElement(std::string_view name, uint32_t bytes, uint32_t alignment)
      : name(name), bytes(bytes), alignment(alignment) {}

  std::string_view name;
  uint32_t bytes;
  uint32_t alignment;
};

/// The same arguments, known to be valid.
struct Signature {
  uint64_t count = 0;
  uint16_t root = 0;
  Collective collective = Collective::Barrier;
  ElementType type = ElementType::I8;
  Operator op = Operator::Sum;
  bool onDevice = false;
  /// The buffers hold f32, and `type` is that of the wire.
  bool isNarrowed = false;
  /// If `own` is set, it replaces `type` and `op`, and this is its position
  /// among the communicator's.
  uint8_t ownPosition = 0;
  const LoadedOperator *own = nullptr;

  BufferElement element() const {
    if (own)
      return {own->elementName, own->bytes(), own->alignment()};
    if (isNarrowed)
      return {type == ElementType::F16 ? "f32-as-f16" : "f32-as-bf16",
              sizeof(float), sizeof(float)};
    return type;
  }
  std::string_view operatorName() const {
    return own ? std::string_view(own->name) : nameOf(op);
  }
  bool needsOrder() const { return own && !own->commutative; }
  uint64_t blockBytes() const { return count * element().bytes; }
  /// The length of a block as the rows move it.
  uint64_t wireBytes() const { return blockBytes() >> isNarrowed; }
  bool operator==(const Signature &) const = default;
};

constexpr std::string_view memoryOf(bool onDevice) {
  return onDevice ? "device memory" : "host memory";
}

/// The tables of an uneven collective, in elements, with an entry for each
/// rank. A buffer of one block has none.
struct CountTables {
  const size_t *sendCounts = nullptr;
  const size_t *sendOffsets = nullptr;
  const size_t *receiveCounts = nullptr;
  const size_t *receiveOffsets = nullptr;
  /// Of the buffer that is one block.
  size_t ownCount = 0;
};

/// The scalar of a pre-multiplied sum or, if it is on the device, its address.
using Factor = std::array<uint64_t, 2>;

/// The arguments that are this rank's own.
struct CallBuffers {
  const std::byte *input = nullptr;
  std::byte *output = nullptr;
  Factor factor{};
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_CALL_H
