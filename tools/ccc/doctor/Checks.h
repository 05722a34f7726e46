// The checks of `ccc doctor`. They ask the code that a job would run, so they
// cannot disagree with it.

#ifndef CCC_TOOLS_CCC_DOCTOR_CHECKS_H
#define CCC_TOOLS_CCC_DOCTOR_CHECKS_H

#include "runtime/base/Settings.h"
#include "runtime/topology/Topology.h"

#include <optional>
#include <string>
#include <vector>

namespace ccc::doctor {

enum class Grade : uint8_t {
  Ok,
  /// Not there, and nothing suggests that this machine needs it.
  Absent,
  /// Jobs run, but slower than they could, or only up to some size.
  Warning,
  /// Jobs fail.
  Error,
};

struct Finding {
  std::string topic;
  Grade grade = Grade::Ok;
  std::string text;
  /// What to do about it, or how to use it. May be empty.
  std::string advice;
};

/// What the checks have found so far. Each may read what those before it left.
struct Chart {
  void add(Finding finding) { findings.push_back(std::move(finding)); }

  Settings settings;
  topo::Topology node;
  /// "cuda", "hip" or an emulator; empty if no GPU is usable.
  std::string driver;
  /// What a job of such nodes would use between them.
  std::optional<TransportKind> transport;
  std::vector<Finding> findings;
};

// In the order in which they run.
void checkInstallation(Chart &chart);
void checkSettings(Chart &chart);
void checkNode(Chart &chart);
void checkGpus(Chart &chart);
void checkNetwork(Chart &chart);
void checkLimits(Chart &chart);
void runTrials(Chart &chart);

} // namespace ccc::doctor

#endif // CCC_TOOLS_CCC_DOCTOR_CHECKS_H
