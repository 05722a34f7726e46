// Which of each rank's calls were for its GPU, in shared memory. Host calls and
// GPU calls use different links, so nothing on the wire shows that two ranks
// disagree about it. Only the rank's own thread notes; any thread may look.

#ifndef CCC_RUNTIME_COMM_KINDBOARD_H
#define CCC_RUNTIME_COMM_KINDBOARD_H

#include "format/Rows.h"
#include "runtime/comm/CallBoard.h"

#include <atomic>
#include <cstdint>
#include <optional>

namespace ccc {

class KindBoard {
public:
  static Result<KindBoard> attach(Job &job, const CallBoard &calls);

  /// With its number on the call board.
  void noteDeviceCollective(uint64_t number);
  void noteTransfer(uint32_t peer, Direction direction, bool onDevice,
                    bool captured);

  bool hasDeviceCollectives() const;
  /// A call that is for the GPU on one rank and for the host on another.
  std::optional<Error> findDisagreement() const;

private:
  using Word = std::atomic<uint64_t>;

  KindBoard(const Job &job, const CallBoard &calls, Word *words)
      : job(&job), calls(&calls), words(words) {}

  Word &runOf(uint32_t rank) const;
  Word &transfersOf(uint32_t rank, uint32_t peer, Direction direction) const;
  std::optional<Error> checkCollectives(uint32_t peer) const;
  std::optional<Error> checkTransfers(uint32_t peer, Direction direction) const;

  const Job *job;
  const CallBoard *calls;
  Word *words;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_KINDBOARD_H
