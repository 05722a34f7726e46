// A communicator's links. Each is connected on first use, by whichever end
// comes first, and lives as long as the table. The job must outlive it.

#ifndef CCC_RUNTIME_TRANSPORT_LINKTABLE_H
#define CCC_RUNTIME_TRANSPORT_LINKTABLE_H

#include "format/Limits.h"
#include "format/Rows.h"
#include "runtime/base/Error.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/transport/FanOut.h"
#include "runtime/transport/SharedBuffers.h"
#include "runtime/transport/SharedLink.h"

#include <cstdint>
#include <map>
#include <memory>

namespace ccc {

namespace net {
class Network;
struct ChosenTransport;
} // namespace net
class Geography;
struct Settings;

/// Sends and receives use a port that no schedule can name.
inline constexpr uint16_t kTransferPort = limits::kPorts;

class LinkTable {
public:
  /// Links number their messages from `firstFlag` on.
  explicit LinkTable(Job &job, uint32_t firstFlag = 0);
  ~LinkTable();
  /// Every rank of a job of several nodes calls it once, before it connects.
  /// `geography` must outlive the table.
  void openNetwork(net::ChosenTransport chosen, const Geography &geography,
                   const Settings &settings);

  uint32_t rank() const { return job.rank(); }
  uint32_t ranks() const { return job.ranks(); }
  bool isLocal(uint32_t peer) const { return job.isLocal(peer); }
  Job &membership() const { return job; }
  SharedBuffers &sharedBuffers() { return shared; }
  FanOut &fanOut() { return ownFanOut; }
  /// Null in a job of one node.
  net::Network *network() const { return ownNetwork.get(); }
  /// For the waits of this rank's calls.
  Sleeper *sleeper() const { return networkAsSleeper; }
  /// Whether no two ranks share memory, in a job of several.
  bool areAllRemote() const { return ranks() > 1 && job.nodes() == ranks(); }
  /// The longest payload that every link of the job with this protocol takes.
  uint64_t capacity(Protocol protocol) const;

  /// To a rank of this node. Both ends must ask for the same depth. Allocates
  /// nothing the second time.
  Result<SharedLink *> connect(const LinkEnd &end, uint32_t channel,
                               uint32_t depth);

private:
  /// This rank's ends of the two links in one region.
  struct Pair {
    Pair(LinkEnd end, std::byte *region, uint32_t slots, Job &job);
    Pair(const Pair &) = delete;

    SharedLink send, receive;
  };

  /// Opens this rank's FanOut and gives the peer's; null if the link has no use
  /// for them.
  Result<std::byte *> attachFanOuts(const LinkEnd &end);

  Job &job;
  uint32_t firstFlag;
  std::map<RegionKey, Pair> pairs;
  std::unique_ptr<net::Network> ownNetwork;
  Sleeper *networkAsSleeper = nullptr;
  SharedBuffers shared;
  FanOut ownFanOut;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_LINKTABLE_H
