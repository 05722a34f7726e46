#include "integrations/nccl/Defaults.h"

#include "integrations/nccl/Variables.h"
#include "runtime/base/Log.h"

#include <array>
#include <new>

namespace ccc::nccl {
namespace {

bool isOne(const char *name) { return toNumber(readVariable(name)) == 1; }

/// In decimal. A negative number leaves the choice to the library, and other
/// text is left for ccc to refuse.
std::string readIndex(const char *name) {
  std::string text = readVariable(name);
  std::optional<long> number = toNumber(text);
  return !number ? text : *number < 0 ? "" : concat(*number);
}

/// NCCL has more kinds of path than ccc, and also takes numbers.
std::string readDistance(const char *name) {
  constexpr std::array kByNumber = {"loc", "pix", "pxb", "phb", "sys"};
  std::string text = toLowerCase(readIndex(name));
  if (std::optional<long> number = toNumber(text))
    return kByNumber[std::min<size_t>(*number, kByNumber.size() - 1)];
  if (text == "c2c")
    return "nvb";
  return text == "p2c" || text == "pxn" ? "pxb" : text;
}

} // namespace

Result<Options> Options::read(const Config *config) {
  Result<Config> own = readStructure(config, "NCCL_CONFIG_INITIALIZER");
  if (!own)
    return tl::unexpected(own.error());
  if (own->blocking != kUndefined && own->blocking != 0 && own->blocking != 1)
    return makeError(cccInvalidArgument, "config->blocking is ", own->blocking,
                     ", but must be 0 or 1");
  Options options{.blocking = own->blocking != 0,
                  .netName = own->netName ? own->netName : ""};
  // Before this release, these bytes were padding.
  if (constexpr unsigned kFirstWithClass = 22600;
      own->head.version >= kFirstWithClass)
    options.trafficClass = own->trafficClass;
  if (auto blocking = toNumber(readVariable("NCCL_COMM_BLOCKING"));
      blocking == 0 || blocking == 1)
    options.blocking = blocking == 1;
  return options;
}

Defaults::Defaults(const Options &options) {
  // NCCL waits for ever, and its users bring their own timeouts.
  add("CCC_TIMEOUT", "inf", kVendor.name);
  if (Verbosity level = readVerbosity(); level >= Verbosity::Info)
    add("CCC_LOG", level == Verbosity::Info ? "info" : "debug", "NCCL_DEBUG");
  for (auto [name, origin] : {
           std::pair{"CCC_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"},
           std::pair{"CCC_TOPO_FILE", "NCCL_TOPO_FILE"},
           std::pair{"CCC_NODE", "NCCL_HOSTID"},
       })
    add(name, readVariable(origin), origin);
  addVerbs(options);
  addTransports(options);
  addDistances();
  apply();
}

Defaults::~Defaults() { cccSetDefaults(nullptr, 0); }

void Defaults::addVerbs(const Options &options) {
  add("CCC_IB_HCA", readVariable("NCCL_IB_HCA"), "NCCL_IB_HCA");
  for (auto [name, origin] : {
           std::pair{"CCC_IB_GID_INDEX", "NCCL_IB_GID_INDEX"},
           std::pair{"CCC_IB_SL", "NCCL_IB_SL"},
           std::pair{"CCC_IB_TC", "NCCL_IB_TC"},
       })
    add(name, readIndex(origin), origin);
  // Of two defaults for a setting, the first counts.
  if (options.trafficClass >= 0)
    add("CCC_IB_TC", concat(options.trafficClass), "config->trafficClass");
  // To NCCL these mean no limit. Ours is then over two hours.
  std::string timeout = readIndex("NCCL_IB_TIMEOUT");
  if (std::optional<long> power = toNumber(timeout); power == 0 || power > 31)
    timeout = "31";
  add("CCC_IB_TIMEOUT", timeout, "NCCL_IB_TIMEOUT");
}

void Defaults::addTransports(const Options &options) {
  std::string plugin = readVariable("NCCL_NET_PLUGIN");
  bool hasPlugin = toLowerCase(plugin) != "none";
  if (hasPlugin)
    add("CCC_NET_PLUGIN", plugin.substr(0, plugin.find(',')),
        "NCCL_NET_PLUGIN");

  std::string net = readVariable("NCCL_NET");
  net = toLowerCase(net.empty() ? options.netName : net);
  std::vector<std::string_view> allowed;
  if (!isOne("NCCL_SHM_DISABLE") || !isOne("NCCL_P2P_DISABLE"))
    allowed.emplace_back("shm");
  if (net.empty() ? hasPlugin : net != "ib" && net != "socket")
    allowed.emplace_back("plugin");
  if (net.empty() ? !isOne("NCCL_IB_DISABLE") : net == "ib")
    allowed.emplace_back("verbs");
  if (net.empty() || net == "socket")
    allowed.emplace_back("tcp");
  add("CCC_TRANSPORTS", joined(allowed, ","), "NCCL_NET");
}

void Defaults::addDistances() {
  if (isOne("NCCL_P2P_DISABLE"))
    add("CCC_PEER_ACCESS", "0", "NCCL_P2P_DISABLE");
  if (toNumber(readVariable("NCCL_CROSS_NIC")) == 0)
    add("CCC_CROSS_RAILS", "0", "NCCL_CROSS_NIC");
  for (auto [name, origin] : {
           std::pair{"CCC_PEER_DISTANCE", "NCCL_P2P_LEVEL"},
           std::pair{"CCC_GPU_DIRECT_DISTANCE", "NCCL_NET_GDR_LEVEL"},
       })
    add(name, readDistance(origin), origin);
}

void Defaults::add(const char *name, std::string value, const char *origin) {
  if (!value.empty())
    entries.push_back({name, std::move(value), origin});
}

void Defaults::apply() const {
  std::vector<cccDefault_t> list;
  list.reserve(entries.size());
  for (const Entry &entry : entries)
    list.push_back({entry.name, entry.value.c_str(), entry.origin});
  // The names are right, so only memory can be lacking.
  if (cccSetDefaults(list.data(), static_cast<int>(list.size())) != cccSuccess)
    throw std::bad_alloc();
}

std::optional<Gpu> Defaults::tryDevice(const std::string &name) {
  std::erase_if(entries, [](const Entry &entry) {
    return entry.name == std::string_view("CCC_DEVICE");
  });
  add("CCC_DEVICE", name, kVendor.name);
  apply();
  cccDeviceInfo_t info{.size = sizeof info};
  if (cccGetDeviceInfo(&info) != cccSuccess)
    return std::nullopt;
  return Gpu{info.name, info.target};
}

Gpu Defaults::chooseGpu(std::optional<int> ordinal) {
  std::optional<Gpu> current = tryDevice("");
  if (!current || current->exists())
    return current.value_or(Gpu());
  // A thread need not have chosen a device, or even have called the driver.
  if (auto first = tryDevice(concat(kVendor.driver, ':', ordinal.value_or(0))))
    return *first;
  if (readVerbosity() >= Verbosity::Info)
    writeLogLine(concat("going on without a GPU: ", cccGetLastError(nullptr)));
  return tryDevice("host").value_or(Gpu());
}

} // namespace ccc::nccl
