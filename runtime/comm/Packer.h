// Runs several small collectives of a group as one.
//
// Ranks may group their calls differently, so they must agree on which. A call
// in which every rank hears, at least indirectly, from every other carries an
// offer in its stamp: how many of the next calls this rank could pack. Each
// rank lowers its offer to the least that it receives, so all end with the same
// number, and no message is added. A lone call offers 0.
//
// A pack gives the bits that its calls would have given one by one.

#ifndef CCC_RUNTIME_COMM_PACKER_H
#define CCC_RUNTIME_COMM_PACKER_H

#include "runtime/comm/Batch.h"

#include <memory>
#include <span>

namespace ccc {

class Packer {
public:
  static constexpr size_t kLeastCalls = 2;

  static bool carriesOffer(const HeldCall &held);
  /// How many of these, from the first, could be packed. So could any run of
  /// those.
  static size_t countPackable(std::span<const HeldCall> calls);

  /// The one call that does the work of packable ones, on the packer's own
  /// buffers. Nothing, on every rank, if it has no schedule.
  std::optional<HeldCall> prepare(Communicator &communicator,
                                  std::span<const HeldCall> calls);
  // These go before and after that call.
  void pack(std::span<const HeldCall> calls) const;
  void unpack(std::span<const HeldCall> calls) const;

private:
  /// Both bound the larger buffer. Copying a longer call costs about what
  /// running it alone does.
  static constexpr uint64_t kLongestCall = 4096, kLongestPack = 65536;

  struct alignas(64) Buffers {
    std::array<std::byte, kLongestPack> input, output;
  };

  struct KnownPack {
    PreparedCall call;
    const ReadyPlan *model = nullptr;
  };

  /// Null if it has no schedule.
  const PreparedCall *find(Communicator &communicator,
                           const PreparedCall &first, uint64_t count);

  std::unique_ptr<Buffers> buffers;
  /// The latest, so that a repeated pack needs no selection.
  std::array<KnownPack, 16> known;
  size_t packsMade = 0;
  /// Of the call that was prepared last.
  uint64_t blockBytes = 0;
  uint64_t inputBytes = 0, outputBytes = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_PACKER_H
