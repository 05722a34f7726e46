// The kernels' parameters. Each kernel takes one structure by value, on a grid
// of one dimension, with no dynamic shared memory.
//
// All that changes from call to call is kept on the device, so launching the
// same parameters again, as a graph does, makes the next call.

#ifndef CCC_FORMAT_KERNEL_LAUNCH_H
#define CCC_FORMAT_KERNEL_LAUNCH_H

#include "format/Element.h"
#include "format/kernel/Wire.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ccc::kernel {

/// The number is that of the contract in this folder. A change to it needs a
/// new symbol, and the runtime must still launch the old. A new operator does
/// not: a kernel has those that its bundle's host movers have.
inline constexpr std::string_view kGeneralKernel = "ccc_rows_1";

/// The size of the general kernel's blocks. The emulator's may be fewer warps.
inline constexpr uint32_t kMostThreads = 512;

/// A sequence of calls that some of a launch's blocks run in order, while other
/// tracks run beside it: a communicator's collectives, or its sends to one
/// peer. Launches that share a track must not overlap.
struct Track {
  /// Of a TrackState.
  Address state = 0;
  /// Of a uint32_t in device memory, one for each communicator. A kernel that
  /// gives up makes it non-zero, and later ones then return at once.
  Address stopped = 0;
  Address mailbox = 0;
  /// How long one wait for a link may last, in ticks of the device's clock:
  /// nanoseconds, but for AMD's constant-rate counter.
  uint64_t timeoutTicks = 0;
  /// At least as many blocks as any of its calls has lanes.
  uint32_t firstBlock = 0;
  uint32_t blocks = 0;
  /// The offset of its Calls in the work. There is at least one.
  uint32_t calls = 0;
  uint32_t callCount = 0;
};

/// In device memory, zero at first, and followed by a uint64_t for each block
/// that the track may have.
struct TrackState {
  uint64_t finishedCalls = 0;
  uint32_t finishedBlocks = 0;
  /// Blocks release and acquire it around messages that carry no order.
  uint32_t handover = 0;
};

/// The lengths of a block and of its pieces. Slice i of share s of part p
/// starts at `p * part + s * share + i * slice`, and ends no later than its
/// share, its part and the block. The last three are multiples of kPackBytes.
struct Cut {
  uint64_t bytes = 0;
  uint64_t part = 0;
  uint64_t share = 0;
  uint64_t slice = 0;
};

/// A block of an uneven collective.
struct Extent {
  uint64_t offset = 0;
  Cut cut;
};

/// In a table of views: the peer cannot read this buffer.
inline constexpr uint64_t kNoView = 1;

/// What a pre-multiplied sum multiplies the input by, as rows read it. The
/// input must not be lent.
struct Factor {
  static constexpr uint32_t kNoBlock = UINT32_MAX;

  /// Unless it is 0, `bits` are read from here when the call starts.
  Address address = 0;
  /// One element, which has `bytes` bytes.
  uint64_t bits = 0;
  uint32_t bytes = 0;
  /// A block of the input that an earlier call has multiplied.
  uint32_t doneBlock = kNoBlock;
};

/// Plus a position in Bundle::operators, a value of Call::op. Call::type is
/// then 0.
inline constexpr uint32_t kOwnOperator = 0x200;

/// Set in Call::type, beside one of kWireTypes, if the input and the output
/// hold f32. Rows round what they read there, and widen what they write. All
/// lengths and offsets are those of the wire type, and nothing may be lent. A
/// kernel can do this if its bundle has converters or operators of its own.
inline constexpr uint32_t kNarrowed = 0x100;

struct Call {
  /// `laneCount` Lanes. There may be none.
  Address lanes = 0;
  Address input = 0;
  Address output = 0;
  /// Of a uint64_t for each rank: what to add to an address in the buffer to
  /// get that rank's address for it. 0 if the buffer must not be lent.
  Address inputViews = 0;
  Address outputViews = 0;
  /// Of every block, unless there are extents.
  Cut cut;
  /// Below 2^32.
  uint64_t tiles = 1;
  /// For an uneven collective, the offsets in the work of an Extent for each
  /// block. Otherwise 0.
  uint32_t inputExtents = 0;
  uint32_t outputExtents = 0;
  uint32_t laneCount = 0;
  uint32_t argumentHash = 0;
  /// For a pre-multiplied sum, the offset of its Factor in the work instead.
  uint32_t divisor = 1;
  /// Comes back in the mailbox.
  uint32_t tag = 0;
  /// An ElementType and an Operator, read only by rows that reduce.
  uint32_t type = 0;
  uint32_t op = 0;
};

/// The parameter of the general kernel. The work starts with the Tracks, in the
/// order of their blocks, and all in it is aligned to 8 bytes.
struct Launch {
  /// Where the work is, if it does not fit below. Otherwise 0.
  Address overflow = 0;
  std::array<std::byte, 2552> work{};
};

inline constexpr uint32_t kMostStraightLinks = 32;

/// The parameter of a straight-line kernel. It puts the same on the wire as the
/// general kernel does for its shape, so each rank chooses for itself. It takes
/// only a call
///  - that is one tile of one slice;
///  - whose pointers and `call.cut.bytes` are multiples of kPackBytes;
///  - that does not reduce, or does so as `isStraightReduction` allows;
///  - whose links have StraightKernel::slots slots or more.
/// It runs as one block of whole warps, with a thread for each pack of a part.
struct StraightLaunch {
  /// Its last four fields are not read.
  Track track;
  /// Of its tables, none is read.
  Call call;
  uint32_t rank = 0;
  uint32_t linkCount = 0;
  /// Parallel to Plan::links.
  std::array<Link, kMostStraightLinks> links;
};

constexpr bool isStraightReduction(ElementType type, Operator op) {
  return op == Operator::Sum &&
         (type == ElementType::F32 || type == ElementType::F16 ||
          type == ElementType::BF16);
}

static_assert(sizeof(Track) == 48 && sizeof(TrackState) == 16 &&
              sizeof(Extent) == 40 && sizeof(Factor) == 24 &&
              sizeof(Call) == 112 && sizeof(Launch) == 2560 &&
              sizeof(StraightLaunch) == 1960);

} // namespace ccc::kernel

#endif // CCC_FORMAT_KERNEL_LAUNCH_H
