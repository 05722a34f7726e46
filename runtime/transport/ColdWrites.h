// How a sender fills buffers that its peer's cache still holds, as it must when
// traffic runs one way.
//
// Ordinary stores first take each line from the peer. Between cores that share
// a cache that is quick, but between dies or sockets it takes longer than to
// stream the payload through memory. Threads move, so the sender times both
// ways now and then. The peer cannot tell the difference.

#ifndef CCC_RUNTIME_TRANSPORT_COLDWRITES_H
#define CCC_RUNTIME_TRANSPORT_COLDWRITES_H

#include <algorithm>
#include <array>
#include <cstdint>

namespace ccc {

class ColdWrites {
public:
  /// For less, the fence after streaming stores costs more than they gain.
  static constexpr uint64_t kShortest = 16384;

  /// These two are about the next write.
  bool streams() const {
    return isTrial() ? turn >= kTrials : isStreamingBetter;
  }
  bool isTrial() const { return turn < 2 * kTrials; }

  /// After each write. Only a trial's `ticks` are read.
  void note(uint64_t bytes, uint64_t ticks) {
    if (isTrial()) {
      float pace = static_cast<float>(ticks) / static_cast<float>(bytes);
      float &best = paces[streams()];
      best = turn % kTrials == 0 ? pace : std::min(best, pace);
      // The reader pays for streaming too.
      isStreamingBetter = paces[false] > 1.5F * paces[true];
    }
    turn = (turn + 1) % kPeriod;
  }

private:
  static constexpr uint32_t kTrials = 2, kPeriod = 128;

  /// The first trials come once the peer has read every buffer.
  uint32_t turn = kPeriod - 32;
  /// Ticks for a byte, without streaming and with it.
  std::array<float, 2> paces{};
  bool isStreamingBetter = false;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_COLDWRITES_H
