// The binary interface of NCCL's net plugins: version 12 (NCCL 2.30 to 2.32)
// and version 11 (2.28 and 2.29). They differ only in a device's properties.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_ABI_H
#define CCC_RUNTIME_NETWORK_PLUGIN_ABI_H

#include <array>
#include <cstddef>
#include <cstdint>

namespace ccc::net::plugin::abi {

/// An ncclResult_t.
using Code = int;
inline constexpr Code kSuccess = 0;

/// Kinds of memory, and bits of `Properties::memoryKinds`.
inline constexpr int kHostMemory = 1;
inline constexpr int kGpuMemory = 2;
inline constexpr int kDmabuf = 4;

/// What each comm must be able to have outstanding.
inline constexpr size_t kMostRequests = 32;

/// What `listen` writes and `connect` reads. `connect` keeps its state there
/// between calls.
struct Handle {
  alignas(8) std::array<char, 128> bytes;
};

inline constexpr int kWarning = 2;
using Logger = void (*)(int level, unsigned long subsystems, const char *file,
                        int line, const char *format, ...);
using Profiler = Code (*)(void **event, int type, void *parent, int64_t plugin,
                          void *data);

struct Config {
  int trafficClass = -1;
};

/// Version 11 has nothing after `mostInMultiRequest`.
template <int kVersion>
struct Properties {
  const char *name;
  const char *pciPath;
  uint64_t guid;
  int memoryKinds;
  int registersGlobally;
  int forcesFlush;
  int megabits;
  int port;
  float latency;
  int mostComms;
  int mostGroupedReceives;
  /// Other than 0 if NCCL's kernels must do part of the plugin's work.
  int offload;
  int offloadVersion;
  int fusedCount;
  std::array<int, kVersion == 11 ? 4 : 8> fused;
  size_t longestMessage;
  size_t longestCollective;
  int mostInMultiRequest;
  int16_t rail;
  int16_t plane;
};
static_assert(sizeof(Properties<11>) == 112 && sizeof(Properties<12>) == 128);

/// The symbol ncclNetPlugin_v11 or ncclNetPlugin_v12. A `comm` or `request`
/// that comes back null means "call again", except from `iflush`.
struct Net {
  const char *name;
  Code (*init)(void **context, uint64_t id, Config *, Logger, Profiler);
  Code (*devices)(int *count);
  Code (*getProperties)(int device, void *properties);
  Code (*listen)(void *context, int device, void *handle, void **listener);
  Code (*connect)(void *context, int device, void *handle, void **comm,
                  void **offload);
  Code (*accept)(void *listener, void **comm, void **offload);
  Code (*regMr)(void *comm, void *data, size_t bytes, int kind, void **key);
  Code (*regMrDmaBuf)(void *comm, void *data, size_t bytes, int kind,
                      uint64_t offset, int dmabuf, void **key);
  Code (*deregMr)(void *comm, void *key);
  Code (*isend)(void *comm, void *data, size_t bytes, int tag, void *key,
                void *profile, void **request);
  Code (*irecv)(void *comm, int count, void **data, size_t *bytes, int *tags,
                void **keys, void **profiles, void **request);
  Code (*iflush)(void *comm, int count, void **data, int *bytes, void **keys,
                 void **request);
  Code (*test)(void *request, int *done, int *bytes);
  Code (*closeSend)(void *comm);
  Code (*closeRecv)(void *comm);
  Code (*closeListen)(void *listener);
  /// getDeviceMr, irecvConsumed and makeVDevice.
  std::array<void *, 3> unused;
  Code (*finalize)(void *context);
  void *setNetAttr;
};
static_assert(sizeof(Net) == 22 * sizeof(void *));

} // namespace ccc::net::plugin::abi

#endif // CCC_RUNTIME_NETWORK_PLUGIN_ABI_H
