// What tests may change about the emulated machine. README.md describes each.

#ifndef CCC_EMULATOR_DRIVER_KNOBS_H
#define CCC_EMULATOR_DRIVER_KNOBS_H

#include <cstdint>
#include <string>
#include <string_view>

namespace ccc::emulator {

inline constexpr int kMostDevices = 64;

struct Knobs {
  uint64_t devices = 8;
  uint64_t firstDevice = 0;
  uint64_t multiprocessors = 128;
  uint64_t memory = uint64_t{4} << 30;
  uint64_t peerAccess = 1;
  uint64_t peerRange = uint64_t{2} * kMostDevices;
  uint64_t nvlink = 1;
  uint64_t rdma = 1;
  /// 0 for two warps.
  uint64_t threads = 0;
  uint64_t cubins = 1;
  uint64_t hipVersion = 60400000;
  uint64_t slowAllocation = 0;
  uint64_t aliases = 0;
  uint64_t seed = 0;
  /// Empty unless the driver poses as hardware.
  std::string target;

  /// Both report what is wrong on stderr, and return false.
  bool set(std::string_view name, const char *value);
  bool readEnvironment();

  /// Whether one board can use the memory of another.
  bool joins(int board, int other) const;
  /// 86 for sm_86.
  int computeCapability() const;
  std::string amdChip() const;
};

} // namespace ccc::emulator

#endif // CCC_EMULATOR_DRIVER_KNOBS_H
