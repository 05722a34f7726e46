// Rows: the one contract between planning and execution. The prover and every
// engine read the same Plan, and must give it the same meaning.
//
// A plan is what one rank does on one channel, in chunk units, so it does not
// depend on the count, the type, the operator or the placement.
//
//  - Every lane runs its steps in order, once for each tile. Lanes run
//    concurrently, and a step starts only when its waits hold.
//  - A step ends when all its rows have run. They run in any order that
//    respects `after`.
//  - A row runs, as a whole, once each source link holds its message and each
//    destination link has a free slot. It reduces its sources from left to
//    right, chunk position by chunk position, rounds once, and writes the
//    result to every destination.
//  - A row that names a link n times moves n messages, in operand order.
//  - In place, a row that only copies does not write a chunk onto itself.
//  - A tile of a chunk is `slices` consecutive slices; a step moves one of
//    them. Scratch holds one tile, so the next tile reuses it.
//  - In an uneven collective a row runs for as many slices as its own extent
//    needs, and at least once.
//  - On a `direct` link a row may lend its `lentChunk` instead of sending a
//    copy. The receiving row then reads that chunk when it runs, and the
//    sender's call lasts until it has.

#ifndef CCC_FORMAT_ROWS_H
#define CCC_FORMAT_ROWS_H

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

/// The values are stored in bytecode.
enum class Protocol : uint8_t { Simple = 0, LL = 1, LL128 = 2, Direct = 3 };
inline constexpr std::array<std::string_view, 4> kProtocolNames = {
    "simple", "ll", "ll128", "direct"};

/// A bit for each protocol.
using ProtocolSet = uint32_t;
constexpr ProtocolSet setOf(Protocol protocol) {
  return 1U << static_cast<unsigned>(protocol);
}

std::string_view nameOf(Protocol protocol);
std::optional<Protocol> parseProtocol(std::string_view name);

template <typename T>
uint32_t sizeOf(const std::vector<T> &array) {
  return static_cast<uint32_t>(array.size());
}

/// Consecutive entries of one of a plan's arrays.
struct Range {
  uint32_t first = 0;
  uint32_t count = 0;

  uint32_t end() const { return first + count; }
  template <typename T>
  std::span<const T> of(const std::vector<T> &array) const {
    return {array.data() + first, count};
  }
};

enum class Buffer : uint8_t { Input, Output, Scratch };

struct Chunk {
  Buffer buffer = Buffer::Input;
  uint32_t index = 0;

  auto operator<=>(const Chunk &) const = default;
};

/// Consecutive chunks of one buffer.
struct Run {
  Buffer buffer = Buffer::Input;
  uint32_t first = 0;
  uint32_t count = 0;
};

enum class Direction : uint8_t { Send, Receive };

/// This rank's end of a link. The channel is the plan's.
struct LinkEnd {
  /// A rank of the communicator, never this one.
  uint32_t peer = 0;
  uint16_t port = 0;
  Protocol protocol = Protocol::Simple;
  Direction direction = Direction::Send;

  auto operator<=>(const LinkEnd &) const = default;
};

/// An index into Program::sites.
using SiteId = uint32_t;

inline constexpr uint32_t kNone = UINT32_MAX;

/// A source or a destination: a link, or `Row::width` local chunks.
struct Operand {
  uint32_t link = kNone;
  Range runs;
  SiteId site = 0;

  bool isLink() const { return link != kNone; }
};

/// Lets a row run only if the block that holds `chunk` is at most `bytes` long
/// or, with `above`, only if it is longer. A row that does not run counts as
/// done.
struct Guard {
  /// Of the input or the output.
  Chunk chunk;
  uint64_t bytes = 0;
  bool above = false;
};

struct Row {
  /// Operands. Only a signal, whose width is 0, has no source.
  Range sources;
  Range destinations;
  /// Runs whose extents are those of the row's chunks.
  Range shape;
  /// Entries of Plan::after: rows of the same step that must run first. They
  /// keep each link's messages in order, and a temporary's reads after its
  /// write.
  Range after;
  /// Chunks in each operand.
  uint32_t width = 0;
  uint32_t guard = kNone;
  SiteId site = 0;
  /// The reduction is complete here, so an average is divided here.
  bool final = false;
};

/// Holds once `lane` has finished its first `steps` steps of this tile or, with
/// `previousTile`, of the one before. The first tile has none before it.
struct Wait {
  uint32_t lane = 0;
  uint32_t steps = 0;
  bool previousTile = false;
  SiteId site = 0;
};

struct Step {
  /// Never empty.
  Range rows;
  Range waits;
  uint32_t slice = 0;
  SiteId site = 0;
};

struct Lane {
  std::string name;
  /// May be empty on this rank.
  std::vector<Step> steps;
};

/// A buffer that the schedule declared, as part of the one scratch buffer.
/// Chunks outside all of them are temporaries, each private to one step.
struct ScratchArea {
  std::string name;
  Range chunks;
};

struct Plan {
  /// Chunks in each block. This and the next four must be equal on all ranks.
  uint32_t parts = 1;
  /// No message has more chunks, so engines size slices by it. 0 sets no bound:
  /// such a plan can be proven but not run.
  uint32_t width = 0;
  uint32_t slices = 1;
  /// Slices are sized to fit this protocol's slots.
  Protocol fit = Protocol::Simple;
  /// Each chunk is cut into `shares`, and this plan moves number `share`.
  uint32_t shares = 1;
  uint32_t share = 0;
  /// Set, and equal on all ranks, if rows carry blocks whose counts their rank
  /// was not given; see Forwarding.h.
  std::optional<uint64_t> forwardsUpTo;

  std::vector<Lane> lanes;
  std::vector<Row> rows;
  std::vector<Operand> operands;
  std::vector<Run> runs;
  std::vector<uint32_t> after;
  std::vector<Wait> waits;
  std::vector<Guard> guards;
  std::vector<LinkEnd> links;

  /// For each scratch chunk, the input or output chunk whose extent it has.
  std::vector<Chunk> scratchExtents;
  std::vector<ScratchArea> scratchAreas;

  /// The input or output chunk that is as long as `chunk`.
  Chunk extentOf(Chunk chunk) const {
    return chunk.buffer == Buffer::Scratch ? scratchExtents[chunk.index]
                                           : chunk;
  }

  template <typename Visit>
  void forEachChunk(Range runRange, Visit &&visit) const {
    for (const Run &run : runRange.of(runs))
      for (uint32_t i = 0; i < run.count; ++i)
        visit(Chunk{run.buffer, run.first + i});
  }

  Chunk chunkAt(Range runRange, uint32_t position) const {
    for (const Run &run : runRange.of(runs)) {
      if (position < run.count)
        return {run.buffer, run.first + position};
      position -= run.count;
    }
    return {};
  }

  /// The input or output chunk that holds the result of a row of one chunk: the
  /// source of a copy, or else the first such destination. Nothing for a row
  /// that sends on no `direct` link.
  std::optional<Chunk> lentChunk(const Row &row) const;

  /// "%in[3]", "%partial[0]" or "a temporary".
  std::string nameOf(Chunk chunk) const;
  /// One line for each row, without source locations.
  std::string str() const;
};

} // namespace ccc

#endif // CCC_FORMAT_ROWS_H
