// Rounds in which every rank of a job posts a message and reads those of all
// the others: through shared memory on one node, and otherwise as notices that
// the service threads spread along the mesh. Only the rank's own thread uses
// it.

#ifndef CCC_RUNTIME_BOOTSTRAP_EXCHANGE_H
#define CCC_RUNTIME_BOOTSTRAP_EXCHANGE_H

#include "runtime/base/Error.h"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace ccc {

class Job;

enum ExchangeName : uint64_t {
  kRollCall,
  kMachines,
  kDeviceRounds,
  kHostRegistrations,
  kTransportOffers,
  kTransportRefusals,
  kSplits
};

class Exchange {
public:
  /// What `agree` needs.
  static constexpr size_t kStatusBytes = 1024;

  /// Ranks that pass one `name` pass the same `messageBytes`. A name is small.
  static Result<Exchange> open(Job &job, uint64_t name, size_t messageBytes,
                               std::chrono::nanoseconds timeout);

  /// Starts the next round. A rank must `await` one round before the next.
  void post(std::span<const std::byte> message);
  template <typename T>
  void postValue(const T &value) {
    post(std::as_bytes(std::span(&value, 1)));
  }
  /// Returns once all have posted. An error breaks the job, and says that it
  /// was during `activity`, which is a literal.
  Status await(std::string_view activity);
  /// From `await` until the next `post`.
  template <typename T>
  T read(uint32_t rank, size_t index = 0) const {
    T value;
    copyOut(rank, index * sizeof value,
            std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
  void copyOut(uint32_t rank, size_t offset, std::span<std::byte> to) const;

  /// A whole round. All ranks get the error of the first rank that has one.
  Status agree(const Status &own, std::string_view activity);

private:
  Exchange(Job &job, uint64_t name, std::byte *region, size_t messageBytes,
           std::chrono::nanoseconds timeout)
      : job(&job), name(name), region(region), messageBytes(messageBytes),
        timeout(timeout) {}

  std::byte *seatOf(uint32_t rank) const;
  std::byte *messageOf(uint32_t rank) const;
  uint64_t topic() const;
  bool hasLeft(uint32_t rank) const;
  bool hasPosted(uint32_t rank) const;
  Status awaitRank(uint32_t rank, std::string_view activity);

  Job *job;
  uint64_t name;
  /// Null if there are several nodes.
  std::byte *region;
  size_t messageBytes;
  std::chrono::nanoseconds timeout;
  uint64_t round = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_EXCHANGE_H
