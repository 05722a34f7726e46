// A plugin that is loaded and initialised. Its library is never unloaded:
// plugins leave threads behind. Any thread may use a Context.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_CONTEXT_H
#define CCC_RUNTIME_NETWORK_PLUGIN_CONTEXT_H

#include "runtime/base/Error.h"
#include "runtime/network/plugin/Abi.h"

#include <sys/types.h>

#include <memory>
#include <vector>

namespace ccc::net::plugin {

/// A device that cannot move this much at once is refused.
inline constexpr size_t kFrameBytes = 2048;

struct Device {
  std::string name;
  int megabits = 0;
  int memoryKinds = 0;
  size_t longestMessage = 0;
  /// In sysfs. Empty for a virtual device.
  std::string pciPath;
};

class Context {
public:
  /// `setting` is NetworkSettings::plugin.
  static Result<std::shared_ptr<Context>> open(const std::string &setting);
  Context(const abi::Net &net, int version, void *handle);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  /// "Libfabric".
  const char *name() const { return net.name ? net.name : "the plugin"; }
  const std::vector<Device> &devices() const { return deviceTable; }
  /// In a forked child, nothing of the parent's may be closed.
  bool isInherited() const;
  /// For what a function of `net` has just returned, in this thread.
  Status check(abi::Code code, const char *function) const {
    return code == abi::kSuccess ? Status() : explain(code, function);
  }

  const abi::Net &net;
  const int version;
  void *const handle;

private:
  Status explain(abi::Code code, const char *function) const;
  template <int kVersion>
  Status listDevices();

  pid_t owner;
  std::vector<Device> deviceTable;
};

} // namespace ccc::net::plugin

#endif // CCC_RUNTIME_NETWORK_PLUGIN_CONTEXT_H
