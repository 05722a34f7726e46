// What every row of one channel carries, and the round in which it runs if each
// step and each message takes one. Unlike the prover it goes on past any fault,
// since wrong schedules are the ones most worth drawing.

#ifndef CCC_TOOLS_CCC_DRAW_FLOW_H
#define CCC_TOOLS_CCC_DRAW_FLOW_H

#include "format/prover/Subject.h"

namespace ccc::draw {

// The limits of a picture, which docs/pictures.md states.
inline constexpr uint32_t kMostRanks = 64;
inline constexpr uint32_t kMostRounds = 256;
inline constexpr uint32_t kMostRows = 1U << 15;
inline constexpr uint32_t kMostChunksMoved = 1U << 17;

/// The data at one position of a row.
struct Piece {
  /// The chunk of the larger buffer that it stands for; kNone if never written.
  uint32_t chunk = kNone;
  /// Another that was added to it by mistake.
  uint32_t stray = kNone;
  /// A bit for each rank whose input is in it.
  uint64_t ranks = 0;

  auto operator<=>(const Piece &) const = default;
};

struct Message {
  uint32_t peer = 0;
  /// The peer's row that takes it, if one ever does.
  uint32_t row = kNone;
};

struct Transfer {
  enum class Fate : uint8_t { Pending, Runs, GuardedOut, NeverRuns };

  Fate fate = Fate::Pending;
  uint32_t lane = 0, step = 0, round = 0;
  /// It only fills temporaries, and has the round of the row that reads them.
  bool isInternal = false;
  bool storesOutput = false;
  std::vector<Piece> pieces;
  /// In the order of its destinations.
  std::vector<Message> messages;
};

struct Flow {
  prover::Subject subject;
  /// For each rank, parallel to its Plan::rows.
  std::vector<std::vector<Transfer>> transfers;
  uint32_t rounds = 0;

  const Transfer &at(prover::Spot spot) const {
    return transfers[spot.rank][spot.row];
  }
  /// How many values Piece::chunk can have.
  uint32_t chunks() const;
};

struct FlowError {
  /// Otherwise the planner failed.
  bool isTooLarge = false;
  std::string message;
};

/// The program and the shape must outlive the result.
tl::expected<Flow, FlowError> followData(const Program &program,
                                         const Shape &shape, uint32_t channel,
                                         const prover::BlockSizes &sizes);

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_FLOW_H
