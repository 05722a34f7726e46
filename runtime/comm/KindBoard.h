// Which of each rank's calls were for its GPU, in shared memory. Host calls and
// GPU calls use different links, so nothing on the wire shows that two ranks
// disagree about it. Only the rank's own thread notes; any thread may look.
// Ranks on other nodes are known only from their reports.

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
  /// The same with ranks on other nodes.
  std::optional<Error> findRemoteDisagreement() const;
  /// For Job::setReporter.
  std::string report() const;

private:
  using Word = std::atomic<uint64_t>;

  KindBoard(const Job &job, const CallBoard &calls, Word *words)
      : job(&job), calls(&calls), words(words) {}

  Word &runOf(uint32_t rank) const;
  Word &transfersOf(uint32_t rank, uint32_t peer, Direction direction) const;
  /// What one rank's row says about this one.
  struct PeerWords {
    uint64_t run = 0;
    bool isInStep = false;
    /// By the peer's direction; nothing if it is not known.
    std::array<std::optional<uint64_t>, 2> transfers;
  };

  PeerWords wordsOnBoard(uint32_t peer) const;
  PeerWords wordsInReport(uint32_t peer) const;
  std::optional<Error> check(uint32_t peer, const PeerWords &theirs) const;
  std::optional<Error> checkCollectives(uint32_t peer,
                                        const PeerWords &theirs) const;
  std::optional<Error> checkTransfers(uint32_t peer, Direction direction,
                                      const PeerWords &reported) const;

  const Job *job;
  const CallBoard *calls;
  Word *words;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_KINDBOARD_H
