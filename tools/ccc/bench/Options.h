// What `ccc bench` is asked to do: as typed, and as checked.

#ifndef CCC_TOOLS_CCC_BENCH_OPTIONS_H
#define CCC_TOOLS_CCC_BENCH_OPTIONS_H

#include "format/Collective.h"
#include "format/Element.h"

#include <tl/expected.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ccc::bench {

inline constexpr uint32_t kMostRanks = 1024;
inline constexpr uint32_t kLargestBatch = 1024;
inline constexpr std::string_view kSendRecv = "sendrecv";

/// An empty string or a zero leaves the choice to the bench or the library.
struct Arguments {
  std::string collective;
  uint32_t ranks = 0;
  std::string minBytes;
  std::string maxBytes;
  /// How many nodes the ranks act as.
  uint32_t nodes = 0;
  /// In lower case.
  std::string transport;
  /// Whether this process is one rank of a job that something else started.
  bool launched = false;
  /// If so, how many of its ranks are on this node.
  uint32_t localRanks = 0;
  uint32_t factor = 4;
  std::string type = "f32";
  std::string op = "sum";
  std::string wire;
  uint32_t root = 0;
  std::vector<std::string> bundles;
  std::string schedule;
  std::string protocol;
  uint32_t slices = 0;
  uint32_t channels = 0;
  uint32_t iterations = 0;
  /// Negative if not given.
  int32_t warmup = -1;
  /// Calls, each with buffers of its own, that are made and timed together.
  uint32_t batch = 1;
  /// Whether a batch is one group.
  bool grouped = false;
  bool json = false;
  std::string device = "host";
  bool graph = false;
  bool registers = false;
  /// For a program that wants only the outcomes.
  bool silent = false;
  bool skipsInPlace = false;
  /// The SVG file to plot the results in.
  std::string plot;

  bool namesNetwork() const { return !transport.empty() && transport != "shm"; }
};

/// Whether a name of a device is an emulator's.
inline bool isEmulated(std::string_view device) {
  return device.starts_with("emulator");
}

/// One line of the table.
struct Case {
  ElementType type;
  Operator op;
  /// Elements in one block; for a v-form, on average.
  uint64_t count;
  /// A narrower type to send f32 as.
  std::optional<ElementType> wire = std::nullopt;
};

struct Options {
  Arguments given;
  /// Empty for sendrecv, which is a group and has no schedule.
  std::optional<Collective> collective;
  std::vector<Case> cases;
  /// The names of those that the ranks are dealt out to; if launched, of
  /// this rank's.
  std::vector<std::string> gpus;

  bool isOnHost() const { return given.device == "host"; }
  std::string_view name() const;
  bool reduces() const { return collective && traitsOf(*collective).reduces; }
  bool rooted() const { return collective && traitsOf(*collective).rooted(); }
  bool movesData() const { return collective != Collective::Barrier; }
  bool runsInPlace() const;
  /// Of a rank that has the buffer.
  uint32_t inputBlocks() const;
  uint32_t outputBlocks() const;
  /// Of the larger buffer.
  uint64_t bytesOf(const Case &) const;
  uint64_t largestBytes() const;
  /// From one call's buffer to that of the batch's next.
  uint64_t strideOf(const Case &) const;
  /// Room for the inputs, or the outputs, of any batch.
  uint64_t arenaBytes() const;
};

/// Empty for sendrecv.
tl::expected<std::optional<Collective>, std::string>
checkCollective(const std::string &text);
tl::expected<std::vector<uint64_t>, std::string>
checkSizes(const Arguments &given);
tl::expected<Options, std::string> checkArguments(const Arguments &arguments);

/// Whether the forcing list `forced` names `used`, a schedule of `collective`.
bool namesSchedule(std::string_view forced, std::string_view used,
                   std::string_view collective);

/// For messages and help: names separated by commas.
std::string listCollectives();
std::string listTypes();
std::string listOperators();

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_OPTIONS_H
