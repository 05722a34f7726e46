// The GPUs of a job as one rank sees them: its kernels, its arena, and its way
// to that of every other rank on its node.
//
// All that may wait for the whole device happens in `create`, while no rank of
// the job can have a kernel running. Later needs are carved from the arenas,
// and never given back. One thread at a time may use it.

#ifndef CCC_RUNTIME_GPU_FABRIC_H
#define CCC_RUNTIME_GPU_FABRIC_H

#include "runtime/base/Settings.h"
#include "runtime/bootstrap/Exchange.h"
#include "runtime/gpu/Facts.h"
#include "runtime/gpu/Holdings.h"

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ccc {

class Geography;
class Job;
class LoadedBundle;

inline constexpr std::string_view kHowToGetAGpu =
    "to give it one, call cudaFree(0) or hipFree(0) before creating the "
    "communicator, or set config.device or CCC_DEVICE";

/// The second word of a kDeviceRegion's key.
enum DeviceRegion : uint64_t {
  kLedgers,
  kMailbox,
  kHostArena,
  kNetworkPool,
  kNetworkHeaders
};

struct BundleKernels {
  Function general = nullptr;
  /// Those for the job's rank count, by symbol.
  std::map<std::string, Function> straight;
};

/// Zeroed memory of some rank's, at its address for this one.
struct Arena {
  Address address = 0;
  uint64_t bytes = 0;
  std::atomic<uint64_t> *taken = nullptr;
  uint32_t owner = 0;
};

/// Of a rank on another node, only the first is set.
struct Peer {
  /// Among the ranks of its node.
  uint32_t position = 0;
  DeviceId device{};
  bool inThisProcess = false;
  /// Reaches::holderOf, for this rank's links with it in each Direction.
  std::array<uint32_t, 2> holders{};
  Arena deviceArena;
  Arena hostArena;

  bool meetsOnHost() const {
    return holders[0] == kNone || holders[1] == kNone;
  }
};

class Fabric {
public:
  /// For Exchange, during creation.
  static constexpr std::string_view kActivity = "setting up the GPUs";

  /// All ranks call it, and get the same error. It tells `geography`, which
  /// must outlive it, how far the drivers let GPUs reach. `rails` is equal on
  /// all, and not read on one node.
  static Result<std::unique_ptr<Fabric>>
  create(Job &job, std::shared_ptr<Device> device, Geography &geography,
         const Settings &settings, std::span<const LoadedBundle *const> bundles,
         uint32_t rails);
  ~Fabric();

  Job &job() const { return membership; }
  Geography &geography() const { return places; }
  Device &device() const { return *held->device; }
  Holdings &holdings() const { return *held; }
  /// False in a forked child, which must not call the driver.
  bool belongsToThisProcess() const;
  /// Its messages have room for an Address for each rank of any one node.
  Exchange &exchange() { return rounds; }
  const Facts &facts() const { return shared; }
  const Peer &peer(uint32_t rank) const { return peers[rank]; }
  /// The ranks of `rank`'s node, in order.
  const std::vector<uint32_t> &neighboursOf(uint32_t rank) const;
  /// For all ranks on this GPU together.
  uint32_t residentBlocks() const { return resident; }

  /// An error, the same on all ranks, if some GPU cannot run the bundle.
  const Result<BundleKernels> &kernelsOf(const LoadedBundle &bundle) const;
  /// Of any bundle that all can run: each can copy.
  const Result<BundleKernels> &copyKernels() const;

  kernel::Mailbox &mailbox() const { return *mailboxOnHost; }
  Address mailboxAddress() const { return mailboxOnDevice; }

  /// The offset of `bytes` that nobody has used, aligned to a line.
  Result<uint64_t> carve(const Arena &arena, uint64_t bytes) const;
  /// The address of such bytes in this rank's device arena.
  Result<Address> take(uint64_t bytes) const;

private:
  class Builder;
  struct LoadedKernels {
    const LoadedBundle *bundle;
    Result<BundleKernels> kernels;
  };

  Fabric(Job &job, Geography &geography, Exchange exchange,
         std::unique_ptr<Holdings> holdings);

  Job &membership;
  Geography &places;
  Exchange rounds;
  std::unique_ptr<Holdings> held;
  pid_t process;
  Facts shared;
  std::vector<Peer> peers;
  /// For each node.
  std::vector<std::vector<uint32_t>> members;
  std::vector<LoadedKernels> loaded;
  uint32_t resident = UINT32_MAX;
  kernel::Mailbox *mailboxOnHost = nullptr;
  Address mailboxOnDevice = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_FABRIC_H
