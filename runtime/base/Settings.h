// The settings that ccc reads, from the environment and failing that from files
// (SettingsFile.h). All are declared in one table, which docs/settings.md is
// checked against. Letter case and blanks around a value do not matter, and an
// empty value is no value.

#ifndef CCC_RUNTIME_BASE_SETTINGS_H
#define CCC_RUNTIME_BASE_SETTINGS_H

#include "format/Rows.h"
#include "runtime/base/Distance.h"
#include "runtime/base/Error.h"
#include "runtime/base/IdleHook.h"
#include "runtime/base/Log.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

/// The name of no device.
inline constexpr std::string_view kHostDevice = "host";

inline constexpr uint32_t kMostSliceKibibytes = 1024;

/// The transports between nodes.
enum class TransportKind : uint8_t { Plugin, Verbs, Tcp };
inline constexpr std::array<std::string_view, 3> kTransportNames = {
    "plugin", "verbs", "tcp"};

struct NetworkSettings {
  /// Best first.
  std::vector<TransportKind> transports;
  /// Without it every rank is a node.
  bool sharedMemory = true;
  /// Empty unless the user names the node.
  std::string node;
  // These four are not parsed here.
  std::string interfaces;
  std::string verbsDevices;
  std::string plugin;
  std::string proxyCores;
  std::optional<uint32_t> gidIndex;
  uint32_t trafficClass = 0;
  uint32_t serviceLevel = 0;
  /// Verbs sends again after 4.096 us times two to this power.
  uint32_t ackTimeout = 20;
  uint32_t poolMebibytes = 0;
  bool gpuDirect = true;
};

struct Settings {
  std::vector<std::string> bundles;
  /// Entries NAME[:param=value...], separated by commas. Not parsed here.
  std::string schedule;
  bool competes = false;
  bool reproducible = false;
  /// Positive, and small enough to add to any reading of a clock.
  std::chrono::nanoseconds timeout{0};
  LogLevel log = LogLevel::Warn;
  std::optional<Protocol> protocol;
  std::optional<uint32_t> slices;
  std::optional<uint32_t> channels;
  std::optional<uint32_t> sliceKibibytes;
  /// These three are paths, or empty.
  std::string traceFolder;
  std::string tuningFile;
  std::string topologyFile;
  topo::Policy routing;
  /// An element of kHostTargets, or empty for no cap.
  std::string_view hostTarget;
  /// kHostDevice, a name for Device::open, or empty for the current device.
  std::string device;
  std::optional<uint32_t> deviceMebibytes;
  bool peerAccess = true;
  bool straightKernels = true;
  uint32_t firstFlag = 0;
  NetworkSettings network;
  // Only a cccConfig_t sets these.
  IdleHook onIdle;
  bool nonBlocking = false;
};

/// Reads them afresh. The caller passes `log` to setLogLevel.
Result<Settings> readSettings();
/// The same, into a new Settings. Even after an error it is good enough to find
/// the other ranks with: what is bad has its default.
Status readUsableSettings(Settings &settings);
/// For a program with one thread that is about to hide some variables from the
/// library. It does nothing if a setting is bad, so that the error keeps its
/// place.
void moveFileSettingsToEnvironment();
/// For an error in `part` of a setting, found after it was read: adds the file
/// and the line, if that is where it came from.
Error withPlaceInFile(Error error, const char *name, std::string_view part);

/// A rank's place in a job.
struct LaunchSettings {
  uint32_t rank = 0;
  uint32_t ranks = 1;
  cccUniqueId id{};
};

struct HostAndPort {
  std::string host;
  /// 0 if none was given.
  uint16_t port = 0;
};

/// Those of ccc's own variables that only cccCommInitFromEnv reads.
struct LaunchVariables {
  std::optional<uint32_t> ranks;
  std::optional<uint32_t> rank;
  std::optional<cccUniqueId> id;
  std::string secret;
  HostAndPort root;
};

Result<LaunchVariables> readLaunchVariables();
/// The entries NAME=value that `readLaunchVariables` reads back.
std::vector<std::string> toEnvironment(const LaunchSettings &launch);

// For the variables of other programs, such as launchers.

/// Without the blanks around it. Empty if it is not set.
std::string_view readVariable(const char *name);
Result<uint32_t> readNumber(const char *name, uint32_t least, uint32_t most);
/// As CCC_ROOT. The host is empty if it is not set.
Result<HostAndPort> readHostAndPort(const char *name);

/// An id as CCC_ID has it, and back.
std::string toHexadecimal(const cccUniqueId &id);
std::optional<cccUniqueId> toUniqueId(std::string_view text);

/// Splits at colons, and drops blanks and empty entries.
std::vector<std::string> splitPaths(std::string_view list);
/// For Settings::device. The error says what was expected.
tl::expected<std::string, std::string> toDeviceName(std::string_view text);
/// Nothing unless `seconds` is positive. Over ten years counts as ten years.
std::optional<std::chrono::nanoseconds> toTimeout(double seconds);

struct SettingInfo {
  const char *name;
  /// Empty if there is none.
  std::string_view defaultValue;
  std::string_view description;
};

std::vector<SettingInfo> listSettings();

} // namespace ccc

#endif // CCC_RUNTIME_BASE_SETTINGS_H
