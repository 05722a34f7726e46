// A tuning file: rules that say what calls of some lengths run. `ccc tune`
// writes measured ones, and users pin their own. docs/selection.md has the
// format.

#ifndef CCC_RUNTIME_CATALOG_TUNINGFILE_H
#define CCC_RUNTIME_CATALOG_TUNINGFILE_H

#include "runtime/catalog/Knobs.h"
#include "runtime/catalog/ScheduleRequest.h"

#include <span>

namespace ccc {

inline constexpr uint32_t kTuningFormatVersion = 1;
inline constexpr uint64_t kTuningBytesLimit = 1 << 20;

/// The calls that a rule is for, but for their lengths. Empty means any.
struct Scope {
  Collective collective = Collective::AllReduce;
  std::optional<uint32_t> ranks;
  std::optional<uint32_t> nodes;
  std::optional<bool> onDevice;
  std::optional<TransportKind> transport;

  /// `job` has all but, on one node, the transport.
  bool covers(const Scope &job) const;
  bool operator==(const Scope &) const = default;
};

struct Rule {
  bool isMeasured = false;
  Scope scope;
  /// Of the larger buffer. Both count.
  uint64_t leastBytes = 0, mostBytes = UINT64_MAX;
  ScheduleRequest schedule;
  Knobs knobs;
  /// From 1; 0 if it was not read from a file.
  uint32_t line = 0;

  /// As a line of the file, without its end.
  std::string str() const;
};

struct TuningFile {
  struct Machine {
    std::string name;
    uint32_t line = 0;
  };

  std::string path;
  /// Those that it is for. With none, it is for any.
  std::vector<Machine> machines;
  /// Pins come first, and otherwise they are in the file's order.
  std::vector<Rule> rules;
  /// As they were read, so that the file can be rewritten around them.
  std::vector<std::string> lines;

  /// Errors start with `path` and the line.
  static Result<TuningFile> parse(std::string bytes, const std::string &path);
  static Result<TuningFile> read(const std::string &path);
  static TuningFile blank(const std::string &path);

  bool lists(std::string_view machine) const;
  /// Whether it is for this one.
  Status checkMachine() const;
  /// The file with `measured` in place of the measured rules that they cover,
  /// and with these machines added. All other lines stay as they are.
  std::string rewritten(std::span<const Rule> measured,
                        std::span<const std::string> names) const;
};

/// What a `machine` line says of this node: its processor and its GPUs.
std::string nameThisMachine();

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_TUNINGFILE_H
