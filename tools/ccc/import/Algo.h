// An MSCCL XML file in memory: every reference in it is known to be in bounds,
// but nothing is known of what it computes. docs/import.md has the format.

#ifndef CCC_TOOLS_CCC_IMPORT_ALGO_H
#define CCC_TOOLS_CCC_IMPORT_ALGO_H

#include "format/Collective.h"
#include "format/Limits.h"
#include "format/Rows.h"
#include "format/Text.h"

#include <tl/expected.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ccc::msccl {

inline constexpr uint64_t kMostXmlBytes = 128U << 20;
inline constexpr uint32_t kMostGpus = 1024;
/// One lane is @main.
inline constexpr uint32_t kMostBlocks = limits::kLanes - 1;
inline constexpr uint32_t kMostSteps = 1U << 20;
inline constexpr uint32_t kMostBufferChunks = 1U << 20;
/// Both of the chunks that all steps move, and of those in all GPUs' buffers.
inline constexpr uint32_t kMostChunks = 1U << 22;

/// Of an element's start tag.
struct Position {
  uint32_t line = 0, column = 0;
};

/// What a `type` of step does. It reduces all that it takes in.
struct StepType {
  std::string_view name;
  bool receives = false;
  bool readsSource = false;
  bool readsDestination = false;
  bool writes = false;
  bool sends = false;

  constexpr bool reduces() const {
    return readsSource && (receives || readsDestination);
  }
};

struct XmlStep {
  const StepType *type = nullptr;
  /// Their first chunks, where the type uses them.
  Chunk source, destination;
  /// 0 for a `nop`.
  uint32_t count = 0;
  /// An index into Algo::blocks.
  uint32_t block = 0;
  /// As written, or kNone.
  uint32_t dependencyBlock = kNone, dependencyStep = kNone;
  bool publishes = false;
  Position position;

  /// Indices into Algo::steps, or kNone: the step that this one waits for, and
  /// the one whose message it receives.
  uint32_t awaited = kNone, sender = kNone;
};

struct ThreadBlock {
  uint32_t gpu = 0, id = 0, channel = 0;
  uint32_t sendPeer = kNone, receivePeer = kNone;
  /// Of Algo::steps.
  Range steps;
  Position position;
};

/// A `copy` element: the output chunk starts out as the input chunk.
struct Copy {
  uint32_t input = 0, output = 0;
};

struct Gpu {
  /// Of Algo::blocks.
  Range blocks;
  std::vector<Copy> copies;
  /// Its line is 0 until it has been read.
  Position position;
};

struct Algo {
  std::string file, name, protocol;
  Collective collective = Collective::AllReduce;
  /// Chunks in each block of a buffer.
  uint32_t parts = 1;
  /// The GPU that the steps treat as the root, if the collective has one.
  uint32_t root = 0;
  bool inPlace = false, outOfPlace = false;
  /// Both ends are included, and 0 sets no limit.
  uint64_t leastBytes = 0, mostBytes = 0;

  /// By id.
  std::vector<Gpu> gpus;
  std::vector<ThreadBlock> blocks;
  std::vector<XmlStep> steps;
  /// Faults of the algorithm rather than of the file, which the prover refutes.
  std::vector<std::string> warnings;

  uint32_t ranks() const { return sizeOf(gpus); }
  /// These three are of the input or the output.
  Blocks blocksOf(Buffer buffer) const {
    const CollectiveTraits &traits = traitsOf(collective);
    return buffer == Buffer::Input ? traits.input : traits.output;
  }
  uint32_t chunksOf(Buffer buffer) const {
    return blockCount(blocksOf(buffer), ranks()) * parts;
  }
  bool has(uint32_t gpu, Buffer buffer) const {
    return gpu == root || !isAtRoot(blocksOf(buffer));
  }

  /// "FILE:LINE:COLUMN: <TAG> MESSAGE".
  std::string describe(Position at, std::string_view tag,
                       std::string_view message) const {
    return concat(file, ':', at.line, ':', at.column, ": <", tag, "> ",
                  message);
  }
};

/// What the file cannot say, or says wrongly.
struct ReadOptions {
  std::optional<Collective> collective;
  std::optional<uint32_t> root;
};

/// Takes the spellings of both MSCCL and RCCL.
std::optional<Collective> parseMscclCollective(std::string_view name);

/// Errors start with `file`. A document type is refused, so no entity is
/// expanded and no other file is opened.
tl::expected<Algo, std::string> readAlgo(std::string_view xml,
                                         std::string_view file,
                                         const ReadOptions &options);

/// The last stage of `readAlgo`: sets each step's `awaited` and `sender`.
tl::expected<void, std::string> connectSteps(Algo &algo);

/// Fit for a message or a comment, whatever bytes `text` has.
std::string printable(std::string_view text);

} // namespace ccc::msccl

#endif // CCC_TOOLS_CCC_IMPORT_ALGO_H
