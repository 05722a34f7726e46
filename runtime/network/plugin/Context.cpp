#include "runtime/network/plugin/Context.h"

#include "runtime/base/Log.h"
#include "runtime/bootstrap/PerProcess.h"

#include <dlfcn.h>

#include <cstdarg>
#include <cstdio>
#include <mutex>

namespace ccc::net::plugin {
namespace {

/// NCCL never runs `init` or `finalize` in two threads at once.
struct Initialisation {
  std::mutex mutex;
  uint64_t contexts = 0;
};

using LogLine = std::array<char, 512>;
/// A plugin says why it fails only in the log.
thread_local LogLine lastWarning;

[[gnu::format(printf, 5, 6)]] void logForPlugin(int level, unsigned long,
                                                const char *, int,
                                                const char *format, ...) {
  bool isWarning = level == abi::kWarning;
  if (!isWarning && !isLogged(LogLevel::Debug))
    return;
  LogLine line{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line.data(), line.size(), format, arguments);
  va_end(arguments);
  if (isWarning)
    lastWarning = line;
  log(isWarning ? LogLevel::Info : LogLevel::Debug, "plugin: ", line.data());
}

abi::Code ignoreEvent(void **, int, void *, int64_t, void *) {
  return abi::kSuccess;
}

std::string explainCode(abi::Code code) {
  constexpr std::array kNames = {
      "ncclSuccess",       "ncclUnhandledCudaError", "ncclSystemError",
      "ncclInternalError", "ncclInvalidArgument",    "ncclInvalidUsage",
      "ncclRemoteError"};
  std::string text = static_cast<size_t>(code) < kNames.size()
                         ? kNames[code]
                         : concat("error ", code);
  if (lastWarning[0] != '\0')
    text += concat(" (", lastWarning.data(), ')');
  lastWarning[0] = '\0';
  return text;
}

std::string fileOf(const std::string &setting) {
  if (setting.empty())
    return "libnccl-net.so";
  bool isFile =
      setting.find('/') != setting.npos || setting.find(".so") != setting.npos;
  return isFile ? setting : concat("libnccl-net-", setting, ".so");
}

bool isComplete(const abi::Net &net) {
  return net.devices && net.getProperties && net.listen && net.connect &&
         net.accept && net.regMr && net.deregMr && net.isend && net.irecv &&
         net.test && net.closeSend && net.closeRecv && net.closeListen;
}

Result<std::shared_ptr<Context>> initialise(const abi::Net &net, int version) {
  if (!net.init)
    return makeError(cccInvalidUsage, "it lacks init");
  auto &shared = perProcess<Initialisation>();
  std::scoped_lock lock(shared.mutex);
  void *handle = nullptr;
  abi::Config config;
  if (abi::Code code = net.init(&handle, ++shared.contexts, &config,
                                logForPlugin, ignoreEvent))
    return makeError(cccSystemError, "init failed with ", explainCode(code));
  // Warnings that did no harm would mislead later.
  lastWarning[0] = '\0';
  return std::make_shared<Context>(net, version, handle);
}

} // namespace

Result<std::shared_ptr<Context>> Context::open(const std::string &setting) {
  std::string file = fileOf(setting);
  void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return makeError(cccInvalidUsage, dlerror());
  for (int version : {12, 11}) {
    const auto *net = static_cast<const abi::Net *>(
        dlsym(library, concat("ncclNetPlugin_v", version).c_str()));
    if (!net)
      continue;
    auto context = initialise(*net, version);
    Status status =
        context.and_then([&](const std::shared_ptr<Context> &made) -> Status {
          // Only now: NVIDIA's plugin for InfiniBand fills its table in `init`.
          if (!isComplete(*net))
            return makeError(cccInvalidUsage, "it lacks a required function");
          return version == 12 ? made->listDevices<12>()
                               : made->listDevices<11>();
        });
    if (!status)
      return makeError(status.error().code, file, ": ", status.error().message);
    return context;
  }
  return makeError(cccInvalidUsage, file,
                   " has neither ncclNetPlugin_v12 nor ncclNetPlugin_v11; it "
                   "must be built for NCCL 2.28 or later");
}

Context::Context(const abi::Net &net, int version, void *handle)
    : net(net), version(version), handle(handle), owner(getpid()) {}

Context::~Context() {
  if (isInherited() || !net.finalize)
    return;
  std::scoped_lock lock(perProcess<Initialisation>().mutex);
  net.finalize(handle);
}

bool Context::isInherited() const { return owner != getpid(); }

Status Context::explain(abi::Code code, const char *function) const {
  return makeError(cccRemoteError, name(), "'s ", function, " failed with ",
                   explainCode(code));
}

template <int kVersion>
Status Context::listDevices() {
  int count = 0;
  if (Status status = check(net.devices(&count), "devices"); !status)
    return status;
  if (count <= 0)
    return makeError(cccSystemError, name(), " has no device");
  for (int index = 0; index < count; ++index) {
    abi::Properties<kVersion> found{};
    if (Status status =
            check(net.getProperties(index, &found), "getProperties");
        !status)
      return status;
    Device device{found.name ? found.name : concat("device ", index),
                  found.megabits, found.memoryKinds, found.longestMessage,
                  found.pciPath ? found.pciPath : ""};
    if (found.offload != 0)
      return makeError(cccInvalidUsage, device.name, " needs NCCL's kernels");
    if (device.longestMessage < kFrameBytes)
      return makeError(cccInvalidUsage, device.name, " moves only ",
                       counted(device.longestMessage, "byte"), " at once");
    if (!net.regMrDmaBuf)
      device.memoryKinds &= ~abi::kDmabuf;
    if (!net.iflush)
      device.memoryKinds &= abi::kHostMemory;
    deviceTable.push_back(std::move(device));
  }
  return {};
}

} // namespace ccc::net::plugin
