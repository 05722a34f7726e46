// The buffers that ranks have registered, each mapped by all the others of its
// node so that they can read it in place. One thread at a time may use it.
//
// A change is collective, and takes three steps. Each but the first waits for
// all ranks to have taken the one before, so a thread that has several ranks
// takes each step for all of them in turn. An error breaks the job.

#ifndef CCC_RUNTIME_GPU_REGISTRY_H
#define CCC_RUNTIME_GPU_REGISTRY_H

#include "runtime/gpu/Endpoint.h"

#include <map>
#include <vector>

namespace ccc {

class Registry {
public:
  struct Change {
    /// Of the registration; from 1.
    uint64_t number = 0;
    /// Otherwise the buffer is registered.
    bool ends = false;
    const void *buffer = nullptr;
    uint64_t bytes = 0;
  };

  explicit Registry(Endpoint &endpoint);
  /// Peers' memory stays mapped for as long as kernels may run.
  ~Registry();

  void announce(const Change &change);
  Status map();
  Status conclude();

  /// Whether each has a buffer that peers can read. All know this alike.
  bool allLend() const { return lenders == mapped.size(); }
  /// For Call::inputViews; 0 unless the bytes lie in such a buffer of this
  /// rank's.
  Address viewsOf(const void *buffer, uint64_t bytes) const;

private:
  /// What a rank posts about its change.
  struct Notice {
    uint64_t number = 0;
    bool ends = false;
    /// Of the allocation; 0 if it is not memory of the rank's GPU.
    Address base = 0;
    bool exported = false;
    IpcHandle handle{};
  };
  struct Region {
    Address buffer = 0;
    uint64_t bytes = 0;
    /// 0 if peers cannot read it.
    Address views = 0;
  };
  struct Mapping {
    Address base = 0;
    DeviceMemory memory;
  };

  std::string_view activity() const;
  Address mapAllocation(uint32_t rank);
  bool isReadable(uint32_t owner) const;
  Status withdraw();
  Status publishViews();

  Endpoint &endpoint;
  Fabric &fabric;
  std::map<uint64_t, Region> own;
  /// For each rank, by number: its registrations that all of its node can read.
  /// Those of other nodes' ranks have no memory.
  std::vector<std::map<uint64_t, Mapping>> mapped;
  size_t lenders = 0;
  /// Mappings that another rank could not make. They go in the next `map`, when
  /// no peer can launch.
  std::vector<Owned> useless;
  /// Of the change under way, for each rank.
  std::vector<Notice> notices;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_REGISTRY_H
