// A communicator's links. Each is connected on first use, by whichever end
// comes first, and lives as long as the table. The job must outlive it.

#ifndef CCC_RUNTIME_TRANSPORT_LINKTABLE_H
#define CCC_RUNTIME_TRANSPORT_LINKTABLE_H

#include "format/Limits.h"
#include "format/Rows.h"
#include "runtime/base/Error.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/transport/SharedLink.h"

#include <cstdint>
#include <map>

namespace ccc {

/// Sends and receives use a port that no schedule can name.
inline constexpr uint16_t kTransferPort = limits::kPorts;

class LinkTable {
public:
  explicit LinkTable(Job &job) : job(job) {}

  uint32_t rank() const { return job.rank(); }
  uint32_t ranks() const { return job.ranks(); }

  /// Both ends must ask for the same depth. Allocates nothing the second time.
  Result<SharedLink *> connect(const LinkEnd &end, uint32_t channel,
                               uint32_t depth);

private:
  /// This rank's ends of the two links in one region.
  struct Pair {
    Pair(LinkEnd end, std::byte *region, uint32_t slots, Job &job);
    Pair(const Pair &) = delete;

    SharedLink send, receive;
  };

  Job &job;
  std::map<RegionKey, Pair> pairs;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_LINKTABLE_H
