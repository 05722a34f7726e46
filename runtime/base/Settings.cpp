#include "runtime/base/Settings.h"

#include "format/Limits.h"
#include "runtime/base/Defaults.h"
#include "runtime/base/SettingValues.h"
#include "runtime/base/SettingsFile.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <tuple>

namespace ccc {

using namespace setting;

namespace {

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

template <topo::Distance topo::Policy::*Field>
Parsed<void> readDistance(std::string_view text, Settings &settings) {
  constexpr std::array<std::string_view, 7> kNames = {
      "loc", "nvl", "nvb", "pix", "pxb", "phb", "sys"};
  return parseWord(text, kNames).map([&](size_t index) {
    settings.routing.*Field = static_cast<topo::Distance>(index);
  });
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
    {{"CCC_COMPETE", "0",
      "With `1`, their schedules that have no `prefer` run only where the cost "
      "model finds them faster than the built-in ones."},
     [](std::string_view text, Settings &settings) {
       return store(settings.competes, parseInteger(text, 0, 1));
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
    {{"CCC_TRACE", "",
      "A folder, in which each process writes a trace of its calls, steps and "
      "waits."},
     [](std::string_view text, Settings &settings) -> Parsed<void> {
       settings.traceFolder = text;
       return {};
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
    {{"CCC_SLICE_KIB", "",
      "Forces the most KiB of a chunk that one slice holds, from 1 to 1024. A "
      "link's slots may hold less."},
     [](std::string_view text, Settings &settings) {
       return store(settings.sliceKibibytes,
                    parseInteger(text, 1, kMostSliceKibibytes));
     }},
    {{"CCC_TUNING_FILE", "",
      "A file that `ccc tune` wrote. Its rules come before the cost model."},
     [](std::string_view text, Settings &settings) -> Parsed<void> {
       settings.tuningFile = text;
       return {};
     }},
    {{"CCC_TOPO_FILE", "",
      "Topology XML, as NCCL and RCCL read it, to lay over what is detected."},
     [](std::string_view text, Settings &settings) -> Parsed<void> {
       settings.topologyFile = text;
       return {};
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
    {{"CCC_PEER_DISTANCE", "sys",
      "The farthest that GPUs use peer access: `loc`, `nvl`, `nvb`, `pix`, "
      "`pxb`, `phb` or `sys`."},
     readDistance<&topo::Policy::peerAccess>},
    {{"CCC_STRAIGHT_KERNELS", "1",
      "With `0`, this rank runs every GPU call on the general kernel."},
     [](std::string_view text, Settings &settings) {
       return store(settings.straightKernels, parseInteger(text, 0, 1));
     }},
    {{"CCC_FIRST_FLAG", "0",
      "For tests: where the numbers of calls and messages start. The flags "
      "of GPU links wrap at 2147483648."},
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
    {{"CCC_GPU_DIRECT_DISTANCE", "pxb",
      "The farthest that a NIC may be from a GPU whose memory it reaches, "
      "written as `CCC_PEER_DISTANCE` is."},
     readDistance<&topo::Policy::gpuDirect>},
    {{"CCC_CROSS_RAILS", "1",
      "With `0`, both ends of a connection use the NIC with the same number, "
      "even where another is nearer."},
     [](std::string_view text, Settings &settings) {
       return store(settings.routing.crossesRails, parseInteger(text, 0, 1));
     }},
    {{"CCC_PROXY_CORES", "",
      "The cores that the proxy thread may run on, such as `3` or `8-11,24`."},
     readNetworkText<&NetworkSettings::proxyCores>},
});
static_assert(limits::kSlices == 8 && limits::kChannels == 64,
              "update the descriptions above");

constexpr SettingInfo kFileSetting = {
    "CCC_CONFIG_FILE", "",
    "A file of settings, read in place of the default ones. `/dev/null` means "
    "no file."};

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

Error badValue(std::string_view name, std::string_view text,
               const std::string &expected) {
  // The id is a secret, and messages end up in logs.
  return {cccInvalidUsage,
          concat(name, " must be ", expected,
                 name == kIdName ? "" : concat(", not '", text, '\''))};
}

/// This thread's defaults follow what the files have.
Result<std::vector<Assignment>> readFiles() {
  return readSettingsFiles(readVariable(kFileSetting.name), listNames())
      .map([](std::vector<Assignment> found) {
        std::ranges::copy(defaultsOfThisThread(), std::back_inserter(found));
        return found;
      });
}

/// Returns the first error. Whatever is in error gets its default.
template <typename Target, size_t Size>
Status readInto(Target &target,
                const std::array<Setting<Target>, Size> &table) {
  Status status;
  std::vector<Assignment> assignments;
  if (auto files = readFiles())
    assignments = std::move(*files);
  else
    status = tl::unexpected(files.error());
  for (const auto &[info, read] : table) {
    Assignment given{info.name, std::string(readVariable(info.name)), ""};
    auto inFile = std::ranges::find(assignments, given.name, &Assignment::name);
    if (given.value.empty() && inFile != assignments.end())
      given = *inFile;
    if (!given.value.empty()) {
      Parsed<void> parsed = read(given.value, target);
      if (parsed)
        continue;
      if (status)
        status = makeError(
            cccInvalidUsage, given.place, given.place.empty() ? "" : ": ",
            badValue(given.name, given.value, parsed.error()).message);
    }
    if (!info.defaultValue.empty())
      std::ignore = read(info.defaultValue, target);
  }
  return status;
}

} // namespace

std::vector<KnownName> setting::listNames() {
  std::vector<KnownName> names;
  for (const SettingInfo &info : listSettings()) {
    std::string_view name = info.name;
    names.push_back({name, name != kFileSetting.name && name != kRanksName &&
                               name != kRankName && name != kIdName});
  }
  return names;
}

Status readUsableSettings(Settings &settings) {
  return readInto(settings, kSettings);
}

Result<Settings> readSettings() {
  Settings settings;
  return readUsableSettings(settings).map([&] { return std::move(settings); });
}

void moveFileSettingsToEnvironment() {
  Result<std::vector<Assignment>> assignments = readFiles();
  if (!assignments || !readSettings() || !readLaunchVariables())
    return;
  for (const Assignment &assignment : *assignments)
    if (std::string name(assignment.name); readVariable(name.c_str()).empty())
      setenv(name.c_str(), assignment.value.c_str(), /*overwrite=*/1);
  setenv(kFileSetting.name, kNoFile, /*overwrite=*/1);
}

Error withPlaceInFile(Error error, const char *name, std::string_view part) {
  Result<std::vector<Assignment>> assignments = readFiles();
  if (!assignments || !readVariable(name).empty())
    return error;
  auto given = std::ranges::find(*assignments, name, &Assignment::name);
  if (given != assignments->end() &&
      given->value.find(part) != std::string::npos)
    error.message = concat(given->place, ": ", error.message);
  return error;
}

Result<LaunchVariables> readLaunchVariables() {
  LaunchVariables launch;
  return readInto(launch, kLaunchSettings).map([&] {
    return std::move(launch);
  });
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

std::vector<SettingInfo> listSettings() {
  std::vector<SettingInfo> all{kFileSetting};
  all.reserve(1 + kSettings.size() + kLaunchSettings.size());
  for (const auto &setting : kSettings)
    all.push_back(setting.info);
  for (const auto &setting : kLaunchSettings)
    all.push_back(setting.info);
  return all;
}

} // namespace ccc
