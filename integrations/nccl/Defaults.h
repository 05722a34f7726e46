// Turns NCCL's variables, a communicator's config and NCCL's ways into defaults
// for ccc's settings. Whatever the user has set for ccc comes before them.

#ifndef CCC_INTEGRATIONS_NCCL_DEFAULTS_H
#define CCC_INTEGRATIONS_NCCL_DEFAULTS_H

#include "integrations/nccl/Abi.h"

#include <optional>
#include <vector>

namespace ccc::nccl {

/// What has a meaning here of an ncclConfig_t.
struct Options {
  /// `config` may be null. Variables replace its fields, as in NCCL.
  static Result<Options> read(const Config *config);

  bool blocking = true;
  std::string netName;
  int trafficClass = kUndefined;
};

struct Gpu {
  bool exists() const { return name != "host"; }

  /// As in cccDeviceInfo_t. Empty if the user's settings are bad, which
  /// creation will report to all ranks.
  std::string name;
  std::string target;
};

/// They hold on this thread while the object lives.
class Defaults {
public:
  explicit Defaults(const Options &options = {});
  Defaults(const Defaults &) = delete;
  ~Defaults();

  /// Adds the GPU that NCCL would take: `ordinal`, or else the thread's current
  /// one, or else the first. Without a driver it is the host.
  Gpu chooseGpu(std::optional<int> ordinal = {});

private:
  struct Entry {
    const char *name;
    std::string value;
    const char *origin;
  };

  void addVerbs(const Options &options);
  void addTransports(const Options &options);
  void addDistances();
  /// Does nothing for an empty value.
  void add(const char *name, std::string value, const char *origin);
  void apply() const;
  std::optional<Gpu> tryDevice(const std::string &name);

  std::vector<Entry> entries;
};

} // namespace ccc::nccl

#endif // CCC_INTEGRATIONS_NCCL_DEFAULTS_H
