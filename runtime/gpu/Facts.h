// What all ranks of a job know alike about their GPUs, and the values that
// follow from it. These affect the wire, so nothing else may decide them.

#ifndef CCC_RUNTIME_GPU_FACTS_H
#define CCC_RUNTIME_GPU_FACTS_H

#include "format/Collective.h"
#include "format/Shape.h"

#include <cstdint>

namespace ccc {

/// The most that any rank's plan of a schedule has in one channel. Tuning
/// changes none of it.
struct Outline {
  uint32_t parts = 1;
  uint32_t width = 1;
  uint32_t lanes = 1;
  uint32_t incomingLinks = 0;
  uint32_t scratchChunks = 0;
  uint32_t operandsInRow = 0;
  uint32_t rowsInStep = 0;

  void include(const Plan &plan);
};

struct Slots {
  uint32_t count = 0;
  uint32_t bytes = 0;
};

struct Facts {
  uint32_t ranks = 1;
  /// The blocks that each rank can keep resident.
  uint32_t blocks = 0;
  /// The size of the smallest arena that links lie in.
  uint64_t linkBytes = 0;
  /// Some GPU has several ranks.
  bool sharesDevices = false;
  /// Some links lie in host memory.
  bool throughHost = false;
  /// Whether `ll128` is safe between all pairs.
  bool keepsLinesWhole = false;
  /// Whether all can read each other's registered buffers.
  bool lends = false;
  bool emulated = false;

  /// `registered` says that every rank has a buffer to lend. An uneven
  /// collective's `blockBytes` is not read.
  Protocol protocolFor(Collective collective, const Outline &outline,
                       uint64_t blockBytes, bool registered) const;
  Tuning tuningFor(Collective collective, const Outline &outline,
                   uint64_t blockBytes, Protocol protocol) const;
  /// For a send, a receive or a local copy.
  uint32_t channelsForTransfer(uint64_t bytes) const;
  /// The least that one channel's links take of the busiest rank's arena.
  uint64_t linkBytesPerChannel(const Outline &outline, Protocol protocol) const;
  Slots slotsFor(Protocol protocol, uint32_t width, uint32_t depth) const;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_FACTS_H
