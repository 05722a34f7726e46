#include "runtime/base/Settings.h"

#include "format/Limits.h"
#include "format/Movers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <span>

namespace ccc {
namespace {

/// A value, or what was expected in its place.
template <typename T>
using Parsed = tl::expected<T, std::string>;

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos)
    return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

template <typename T, typename... Base>
bool parseWhole(std::string_view text, T &value, Base... base) {
  auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end();
}

Parsed<uint32_t> parseInteger(std::string_view text, uint32_t least,
                              uint32_t most) {
  uint32_t value = 0;
  if (parseWhole(text, value) && value >= least && value <= most)
    return value;
  return tl::unexpected(concat("a whole number from ", least, " to ", most));
}

/// Returns the position of `text` among `words`, which are in lower case.
Parsed<size_t> parseWord(std::string_view text,
                         std::span<const std::string_view> words) {
  auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  std::string expected = "one of ";
  for (size_t i = 0; i < words.size(); ++i) {
    if (std::ranges::equal(text, words[i], {}, lower))
      return i;
    expected += concat(i == 0 ? "" : ", ", words[i]);
  }
  return tl::unexpected(expected);
}

Parsed<std::chrono::nanoseconds> parseTimeout(std::string_view text) {
  double seconds = 0;
  if (parseWhole(text, seconds))
    if (auto timeout = toTimeout(seconds))
      return *timeout;
  return tl::unexpected<std::string>("a positive number of seconds");
}

Parsed<LogLevel> parseLogLevel(std::string_view text) {
  constexpr std::array<std::string_view, 4> kNames = {"off", "warn", "info",
                                                      "debug"};
  return parseWord(text, kNames).map([](size_t index) {
    return static_cast<LogLevel>(index);
  });
}

Parsed<Protocol> parseProtocolName(std::string_view text) {
  return parseWord(text, kProtocolNames).map([](size_t index) {
    return static_cast<Protocol>(index);
  });
}

Parsed<std::string> parseDeviceName(std::string_view text) {
  constexpr std::array<std::string_view, 5> kNames = {
      kHostDevice, "cuda", "hip", "emulator", "emulator-hip"};
  size_t colon = text.find(':');
  Parsed<size_t> index = parseWord(text.substr(0, colon), kNames);
  if (index && colon == std::string_view::npos)
    return std::string(kNames[*index]);
  if (index && kNames[*index] != kHostDevice)
    if (auto ordinal = parseInteger(text.substr(colon + 1), 0, INT32_MAX))
      return concat(kNames[*index], ':', *ordinal);
  return tl::unexpected<std::string>("host, or one of cuda, hip, emulator and "
                                     "emulator-hip with an optional :ORDINAL");
}

Parsed<std::string_view> parseHostTarget(std::string_view text) {
  return parseWord(text, kHostTargets).map([](size_t index) {
    return kHostTargets[index];
  });
}

Parsed<void> readTransports(std::string_view text, Settings &settings) {
  constexpr std::array<std::string_view, 4> kNames = {
      kTransportNames[0], kTransportNames[1], kTransportNames[2], "shm"};
  NetworkSettings &network = settings.network;
  network.sharedMemory = false;
  for (size_t begin = 0; begin <= text.size();) {
    size_t end = std::min(text.find(',', begin), text.size());
    Parsed<size_t> index =
        parseWord(trim(text.substr(begin, end - begin)), kNames);
    if (!index)
      return tl::unexpected("a list, with commas, in which each is " +
                            index.error());
    auto kind = static_cast<TransportKind>(*index);
    if (*index == kTransportNames.size())
      network.sharedMemory = true;
    else if (!std::ranges::count(network.transports, kind))
      network.transports.push_back(kind);
    begin = end + 1;
  }
  return {};
}

template <std::string NetworkSettings::*Field>
Parsed<void> readNetworkText(std::string_view text, Settings &settings) {
  settings.network.*Field = text;
  return {};
}

Parsed<cccUniqueId> parseId(std::string_view text) {
  cccUniqueId id{};
  bool valid = text.size() == 2 * sizeof(id.internal);
  for (size_t i = 0; valid && i < sizeof(id.internal); ++i) {
    uint8_t byte = 0;
    valid = parseWhole(text.substr(2 * i, 2), byte, 16);
    id.internal[i] = static_cast<char>(byte);
  }
  if (valid)
    return id;
  return tl::unexpected(concat(2 * sizeof(id.internal), " hexadecimal digits"));
}

Parsed<HostAndPort> parseHostAndPort(std::string_view text) {
  // PyTorch's users write tcp://HOST:PORT.
  if (constexpr std::string_view kScheme = "tcp://"; text.starts_with(kScheme))
    text.remove_prefix(kScheme.size());
  std::string_view host = text;
  Parsed<uint32_t> port = 0;
  // Without brackets, several colons are all an IPv6 address's.
  if (size_t colon = text.rfind(':');
      colon != std::string_view::npos &&
      (colon == text.find(':') || text[colon - 1] == ']')) {
    host = trim(text.substr(0, colon));
    port = parseInteger(trim(text.substr(colon + 1)), 1, UINT16_MAX);
  }
  if (host.starts_with('[') && host.ends_with(']'))
    host = host.substr(1, host.size() - 2);
  if (!port || host.empty() ||
      host.find_first_of(" \t\n,/[]\"'$") != std::string_view::npos)
    return tl::unexpected<std::string>(
        "one host with an optional port from 1 to 65535, such as n17, "
        "10.0.0.7:29000 or [fd00::7]:29000");
  return HostAndPort{std::string(host), static_cast<uint16_t>(*port)};
}

template <typename Field, typename T>
Parsed<void> store(Field &field, const Parsed<T> &parsed) {
  return parsed.map([&field](const T &value) { field = value; });
}

template <typename Target>
struct Setting {
  SettingInfo info;
  Parsed<void> (*read)(std::string_view text, Target &target);
};

constexpr auto kSettings = std::to_array<Setting<Settings>>({
    {{"CCC_BUNDLES", "",
      "Paths of bundles, separated by colons. They are tried before the "
      "built-in bundle."},
     [](std::string_view text, Settings &settings) -> Parsed<void> {
       settings.bundles = splitPaths(text);
       return {};
     }},
    {{"CCC_SCHEDULE", "",
      "Forces schedules: entries `NAME[:param=value...]`, separated by commas. "
      "One that does not apply to a call is an error."},
     [](std::string_view text, Settings &settings) -> Parsed<void> {
       settings.schedule = text;
       return {};
     }},
    {{"CCC_REPRODUCIBLE", "0",
      "With `1`, reductions run only schedules that add in rank order and "
      "round once."},
     [](std::string_view text, Settings &settings) {
       return store(settings.reproducible, parseInteger(text, 0, 1));
     }},
    {{"CCC_TIMEOUT", "600",
      "Seconds that start-up may take, and that a call may wait without "
      "progress. Fractions and `inf` are allowed."},
     [](std::string_view text, Settings &settings) {
       return store(settings.timeout, parseTimeout(text));
     }},
    {{"CCC_LOG", "warn",
      "What is written to stderr: `off`, `warn`, `info` or `debug`."},
     [](std::string_view text, Settings &settings) {
       return store(settings.log, parseLogLevel(text));
     }},
    {{"CCC_PROTOCOL", "",
      "Forces the protocol of links: `ll`, `simple`, `ll128` or `direct`. "
      "Calls on host memory ignore the last two."},
     [](std::string_view text, Settings &settings) {
       return store(settings.protocol, parseProtocolName(text));
     }},
    {{"CCC_SLICES", "", "Forces the number of slices in a tile, from 1 to 8."},
     [](std::string_view text, Settings &settings) {
       return store(settings.slices, parseInteger(text, 1, limits::kSlices));
     }},
    {{"CCC_CHANNELS", "", "Forces the number of channels, from 1 to 64."},
     [](std::string_view text, Settings &settings) {
       return store(settings.channels,
                    parseInteger(text, 1, limits::kChannels));
     }},
    {{"CCC_HOST_TARGET", "",
      "The highest instruction set that movers may use: `x86-64-v2`, "
      "`x86-64-v3` or `x86-64-v4`."},
     [](std::string_view text, Settings &settings) {
       return store(settings.hostTarget, parseHostTarget(text));
     }},
    {{"CCC_DEVICE", "",
      "The communicator's GPU: `cuda`, `hip`, `emulator` or `emulator-hip`, "
      "with an optional `:ORDINAL`, or `host` for none. If unset, the calling "
      "thread's current GPU, if it has one."},
     [](std::string_view text, Settings &settings) {
       return store(settings.device, parseDeviceName(text));
     }},
    {{"CCC_DEVICE_MEMORY", "",
      "MiB of GPU memory that each rank sets aside for links, tables and "
      "scratch, from 1 to 65536. If unset, 256, or 16 on the emulator."},
     [](std::string_view text, Settings &settings) {
       return store(settings.deviceMebibytes, parseInteger(text, 1, 1 << 16));
     }},
    {{"CCC_PEER_ACCESS", "1",
      "With `0`, links between GPUs lie in pinned host memory even where there "
      "is peer access."},
     [](std::string_view text, Settings &settings) {
       return store(settings.peerAccess, parseInteger(text, 0, 1));
     }},
    {{"CCC_STRAIGHT_KERNELS", "1",
      "With `0`, this rank runs every GPU call on the general kernel."},
     [](std::string_view text, Settings &settings) {
       return store(settings.straightKernels, parseInteger(text, 0, 1));
     }},
    {{"CCC_FIRST_FLAG", "0",
      "For tests: where the flags of GPU links start to count. They wrap at "
      "2147483648."},
     [](std::string_view text, Settings &settings) {
       return store(settings.firstFlag, parseInteger(text, 0, UINT32_MAX));
     }},
    {{"CCC_TRANSPORTS", "shm,plugin,verbs,tcp",
      "The transports that may be used. Between nodes, the first that all "
      "ranks have is. Without `shm`, every rank counts as a node."},
     readTransports},
    {{"CCC_NODE", "",
      "Names this rank's node. Ranks with one name must be able to share "
      "memory; ranks with different names meet only over the network."},
     readNetworkText<&NetworkSettings::node>},
    {{"CCC_SOCKET_IFNAME", "",
      "The interfaces for start-up and TCP: prefixes of their names, separated "
      "by commas, best first. A leading `^` excludes them instead, and `=` "
      "asks for whole names."},
     readNetworkText<&NetworkSettings::interfaces>},
    {{"CCC_IB_HCA", "",
      "The devices for verbs, written likewise, each with an optional "
      "`:PORT`."},
     readNetworkText<&NetworkSettings::verbsDevices>},
    {{"CCC_IB_GID_INDEX", "", "Forces the GID that verbs uses, from 0 to 255."},
     [](std::string_view text, Settings &settings) {
       return store(settings.network.gidIndex, parseInteger(text, 0, 255));
     }},
    {{"CCC_IB_TC", "0", "The traffic class of verbs, from 0 to 255."},
     [](std::string_view text, Settings &settings) {
       return store(settings.network.trafficClass, parseInteger(text, 0, 255));
     }},
    {{"CCC_IB_SL", "0", "The service level of verbs, from 0 to 15."},
     [](std::string_view text, Settings &settings) {
       return store(settings.network.serviceLevel, parseInteger(text, 0, 15));
     }},
    {{"CCC_IB_TIMEOUT", "20",
      "Verbs sends again after 4.096 microseconds times two to this power, "
      "from 1 to 31, and gives up after seven tries."},
     [](std::string_view text, Settings &settings) {
       return store(settings.network.ackTimeout, parseInteger(text, 1, 31));
     }},
    {{"CCC_NET_PLUGIN", "",
      "An NCCL net plugin: a path, or NAME for `libnccl-net-NAME.so`. If "
      "unset, `libnccl-net.so`, if there is one."},
     readNetworkText<&NetworkSettings::plugin>},
    {{"CCC_NET_POOL", "128",
      "The most MiB of buffers that each rank may keep for the network, from 1 "
      "to 65536."},
     [](std::string_view text, Settings &settings) {
       return store(settings.network.poolMebibytes,
                    parseInteger(text, 1, 1 << 16));
     }},
    {{"CCC_GPU_DIRECT", "1",
      "With `0`, network traffic of GPU calls passes through host memory even "
      "where the NIC can reach the GPU."},
     [](std::string_view text, Settings &settings) {
       return store(settings.network.gpuDirect, parseInteger(text, 0, 1));
     }},
    {{"CCC_PROXY_CORES", "",
      "The cores that the proxy thread may run on, such as `3` or `8-11,24`."},
     readNetworkText<&NetworkSettings::proxyCores>},
});
static_assert(limits::kSlices == 8 && limits::kChannels == 64,
              "update the descriptions above");

constexpr const char *kRanksName = "CCC_RANKS";
constexpr const char *kRankName = "CCC_RANK";
constexpr const char *kIdName = "CCC_ID";

constexpr auto kLaunchSettings = std::to_array<Setting<LaunchVariables>>({
    {{kRanksName, "", "The number of ranks. Set by `ccc run`."},
     [](std::string_view text, LaunchVariables &launch) {
       return store(launch.ranks, parseInteger(text, 1, limits::kRanks));
     }},
    {{kRankName, "", "This process's rank, from 0. Set by `ccc run`."},
     [](std::string_view text, LaunchVariables &launch) {
       uint32_t last = launch.ranks.value_or(limits::kRanks) - 1;
       return store(launch.rank, parseInteger(text, 0, last));
     }},
    {{kIdName, "", "The job's unique id, in hexadecimal. Set by `ccc run`."},
     [](std::string_view text, LaunchVariables &launch) {
       return store(launch.id, parseId(text));
     }},
    {{"CCC_SECRET", "",
      "Any text that only the job's ranks know, for a launcher that cannot "
      "pass an id between machines. Letter case matters."},
     [](std::string_view text, LaunchVariables &launch) -> Parsed<void> {
       launch.secret = text;
       return {};
     }},
    {{"CCC_ROOT", "",
      "With `CCC_SECRET`, where nodes meet: rank 0's `HOST` or `HOST:PORT`. If "
      "unset, `MASTER_ADDR` or Slurm's first node."},
     [](std::string_view text, LaunchVariables &launch) {
       return store(launch.root, parseHostAndPort(text));
     }},
});

std::string_view valueOf(const SettingInfo &info) {
  std::string_view text = readVariable(info.name);
  return text.empty() ? info.defaultValue : text;
}

Error badValue(std::string_view name, std::string_view text,
               const std::string &expected) {
  // The id is a secret, and messages end up in logs.
  return {cccInvalidUsage,
          concat(name, " must be ", expected,
                 name == kIdName ? "" : concat(", not '", text, '\''))};
}

template <typename Target, size_t Size>
Result<Target> readAll(const std::array<Setting<Target>, Size> &table) {
  Target target;
  for (const Setting<Target> &setting : table) {
    std::string_view text = valueOf(setting.info);
    if (text.empty())
      continue;
    if (Parsed<void> read = setting.read(text, target); !read)
      return tl::unexpected(badValue(setting.info.name, text, read.error()));
  }
  return target;
}

} // namespace

Result<Settings> readSettings() { return readAll(kSettings); }

Result<LaunchVariables> readLaunchVariables() {
  return readAll(kLaunchSettings);
}

std::vector<std::string> toEnvironment(const LaunchSettings &launch) {
  return {concat(kRankName, '=', launch.rank),
          concat(kRanksName, '=', launch.ranks),
          concat(kIdName, '=', toHexadecimal(launch.id))};
}

std::string_view readVariable(const char *name) {
  const char *value = std::getenv(name);
  return trim(value ? value : "");
}

Result<uint32_t> readNumber(const char *name, uint32_t least, uint32_t most) {
  std::string_view text = readVariable(name);
  if (text.empty())
    return makeError(cccInvalidUsage, name, " is not set");
  return parseInteger(text, least, most).map_error([&](const auto &expected) {
    return badValue(name, text, expected);
  });
}

Result<HostAndPort> readHostAndPort(const char *name) {
  std::string_view text = readVariable(name);
  if (text.empty())
    return HostAndPort{};
  return parseHostAndPort(text).map_error(
      [&](const auto &expected) { return badValue(name, text, expected); });
}

std::string toHexadecimal(const cccUniqueId &id) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (char character : id.internal) {
    auto byte = static_cast<uint8_t>(character);
    text += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return text;
}

std::optional<cccUniqueId> toUniqueId(std::string_view text) {
  Parsed<cccUniqueId> id = parseId(text);
  return id ? std::optional(*id) : std::nullopt;
}

std::vector<std::string> splitPaths(std::string_view list) {
  std::vector<std::string> paths;
  for (size_t begin = 0; begin < list.size();) {
    size_t end = std::min(list.find(':', begin), list.size());
    if (auto path = trim(list.substr(begin, end - begin)); !path.empty())
      paths.emplace_back(path);
    begin = end + 1;
  }
  return paths;
}

tl::expected<std::string, std::string> toDeviceName(std::string_view text) {
  return parseDeviceName(trim(text));
}

std::optional<std::chrono::nanoseconds> toTimeout(double seconds) {
  using Seconds = std::chrono::duration<double>;
  if (!(seconds > 0)) // NaN too.
    return std::nullopt;
  return std::chrono::ceil<std::chrono::nanoseconds>(
      std::min<Seconds>(Seconds(seconds), std::chrono::years(10)));
}

std::vector<SettingInfo> listSettings() {
  std::vector<SettingInfo> all;
  all.reserve(kSettings.size() + kLaunchSettings.size());
  for (const auto &setting : kSettings)
    all.push_back(setting.info);
  for (const auto &setting : kLaunchSettings)
    all.push_back(setting.info);
  return all;
}

} // namespace ccc
