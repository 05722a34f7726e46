// Emits what format/kernel/Wire.h describes: headers, flags and credits.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_LINKS_H
#define CCC_COMPILER_CODEGEN_KERNELS_LINKS_H

#include "compiler/codegen/kernels/Gpu.h"
#include "format/kernel/Wire.h"

namespace ccc::kernels {

/// What every header of a call says.
struct Stamp {
  Int call;
  Int argumentHash;
  Int blockBytes;

  /// The content of a header's first words.
  std::array<Int, 4> words() const {
    return {call, argumentHash, blockBytes.to(32), (blockBytes >> 32).to(32)};
  }
};

/// Where the halves of a lent address are in a header.
inline constexpr uint32_t kLentAddressOffset = 32;

/// The 32-bit flag of a message's `sequence`.
Int flagOf(const Int &sequence);
/// An eight-byte word of a header or of `ll` data.
Int withFlag(const Int &content, const Int &flag);
/// Two such words.
Pack withFlags(Code &code, const Int &first, const Int &second,
               const Int &flag);
Int hasFlags(const Pack &words, const Int &flag);

/// One pack of `ll` data, as it is on the wire.
class FlaggedPack {
public:
  static Pointer locate(Gpu &gpu, const Int &payload, const Int &index);
  static void store(Gpu &gpu, const Pointer &pointer, const Pack &pack,
                    const Int &flag);
  /// Loads it.
  FlaggedPack(Gpu &gpu, const Pointer &pointer);

  Int hasArrived(const Int &flag) const {
    return hasFlags(first, flag) & hasFlags(second, flag);
  }
  Pack content() const {
    return {*gpu, {first[0], first[2], second[0], second[2]}};
  }

private:
  Gpu *gpu;
  Pack first;
  Pack second;
};

/// A message of a link, as one thread sees it.
class Message {
public:
  /// The low half of `number` is enough for the flag, header and payload.
  Message(Gpu &gpu, Record<kernel::Link> link, const Int &number)
      : gpu(gpu), link(link), number(number) {}
  /// The one that comes `ahead` after the last that this end has moved.
  static Message next(Gpu &gpu, Record<kernel::Link> link, const Int &ahead);

  Int uses(Protocol protocol) const;
  /// Whether its header has a lent address, which may be 0.
  Int mayBeLent() const {
    return uses(Protocol::Simple) | uses(Protocol::Direct);
  }
  Int sequence() const;
  Int flag() const { return flagOf(sequence()); }
  Int header() const;
  /// Of one of the `width` chunks that a message may have.
  Int payload(const Int &chunk, const Int &width) const;
  Pointer credit() const;

  Int hasRoom(Ordering ordering) const;
  /// Records that this end has moved it, and all before it.
  void count() const;
  void returnCredit(Ordering ordering) const;

  /// Whether the receiver must `clean` this message's slot once it is read, and
  /// then release the credit.
  Int needsCleaning() const;
  /// Whether the slot was cleaned last time round, so that the sender must
  /// acquire the credit.
  Int followsCleaning() const;
  /// A whole warp does this.
  void clean() const;

  Int ordinal() const { return number; }

private:
  Int slot() const;
  Int isAmongFirstOfPeriod(const Int &some) const;

  Gpu &gpu;
  Record<kernel::Link> link;
  Int number;
};

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_LINKS_H
