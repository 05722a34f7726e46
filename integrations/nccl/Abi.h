// What crosses NCCL's binary interface, as far as this library reads it.
//
// Results, ids and streams are those of ccc.h, which has the same values and
// sizes. Enums arrive as `int`, since a C caller may pass any.

#ifndef CCC_INTEGRATIONS_NCCL_ABI_H
#define CCC_INTEGRATIONS_NCCL_ABI_H

#include "runtime/base/Error.h"

#include <algorithm>
#include <climits>
#include <cstring>

/// Opens the definition of an exported function. As in NCCL, the code has the
/// name with a `p` in front, so that a profiler can replace the plain one.
// NOLINTBEGIN(bugprone-macro-parentheses): they are a type and a name.
#define CCC_NCCL_EXPORT(Type, name, ...)                                       \
  extern "C" [[gnu::visibility("default"), gnu::weak, gnu::alias("p" #name)]]  \
  Type name(__VA_ARGS__);                                                      \
  extern "C" [[gnu::visibility("default")]] Type p##name(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
#define CCC_NCCL_API(name, ...) CCC_NCCL_EXPORT(cccResult_t, name, __VA_ARGS__)

namespace ccc::nccl {

/// What differs between libnccl and librccl. Each has its own definition.
struct Vendor {
  const char *name;
  /// The release whose interface the library has.
  int version;
  /// As CCC_DEVICE names it.
  const char *driver;
};
extern const Vendor kVendor;

inline constexpr int kUndefined = INT_MIN;
inline constexpr unsigned kMagic = 0xcafebeef;
inline constexpr int kShrinkAbort = 1;

/// How each structure starts. Later releases only add fields at the end.
struct Head {
  size_t size = 0;
  unsigned magic = 0;
  unsigned version = 0;
};

struct Config {
  Head head;
  int blocking = kUndefined;
  int cgaClusterSize = kUndefined;
  int minCtas = kUndefined;
  int maxCtas = kUndefined;
  const char *netName = nullptr;
  int splitShare = kUndefined;
  int trafficClass = kUndefined;
};

struct CallConfig {
  Head head;
  void *extensions = nullptr;
  int minCtas = kUndefined;
  int maxCtas = kUndefined;
  int nvlsCtas = kUndefined;
  int cgaClusterSize = kUndefined;
  const char *algSelection = nullptr;
  int forceAlgSelection = 1;
  int ctaPolicy = kUndefined;
  uint64_t userProfilerTag = 0;
  cccEvent_t launchCompletionEvent = nullptr;
};

struct EncryptionConfig {
  Head head;
  int mode = 0;
};

/// Later fields say what the device API offers, and zero means nothing.
struct Properties {
  Head head;
  int rank = 0;
  int ranks = 0;
  int cudaDevice = 0;
  int nvmlDevice = 0;
  bool deviceApiSupport = false;
  bool multimemSupport = false;
  /// Padding, but the first releases have ginType here.
  uint16_t shortGinType = 0;
  int ginType = 0;
  int lsaTeams = 0;
  bool hostRmaSupport = false;
  int railedGinType = 0;
  uint64_t commHash = 0;
};

struct Team {
  int ranks;
  int rank;
  int stride;
};

/// Reads a structure of any release. The fields that it lacks, or all if it is
/// null, keep their defaults.
template <typename Structure>
Result<Structure> readStructure(const Structure *given,
                                std::string_view initializer) {
  Structure own;
  if (!given)
    return own;
  std::memcpy(static_cast<void *>(&own.head), given, sizeof own.head);
  if (own.head.magic != kMagic || own.head.size < sizeof own.head)
    return makeError(cccInvalidArgument, "the structure did not start from ",
                     initializer);
  std::memcpy(static_cast<void *>(&own), given,
              std::min(own.head.size, sizeof own));
  return own;
}

} // namespace ccc::nccl

#endif // CCC_INTEGRATIONS_NCCL_ABI_H
