// A communicator's tagged messages, matched by MPI's rules. It never blocks.
//
// A link is always emptied, whatever receives are posted, so no message holds
// up a later one. A short message travels at once, and the receiver keeps it
// until it is wanted; credits bound how many. Any other is offered, and moves
// when a receive has matched the offer.

#ifndef CCC_RUNTIME_ENGINE_MATCHER_H
#define CCC_RUNTIME_ENGINE_MATCHER_H

#include "format/Element.h"
#include "runtime/base/Error.h"
#include "runtime/base/Fifo.h"
#include "runtime/engine/Transfers.h"

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace ccc {

class Job;
struct Note;

struct TaggedMessage {
  static constexpr uint32_t kAny = kNone;

  Direction direction = Direction::Send;
  /// In a receive, either may be kAny.
  uint32_t peer = 0;
  uint32_t tag = 0;
  ElementType type = ElementType::I8;
  std::byte *data = nullptr;
  /// For a receive, the room.
  uint64_t bytes = 0;
  cccEnvelope_t *report = nullptr;

  /// From when it is posted until it ends, the count that its end lowers.
  size_t *unfinished = nullptr;
  TaggedMessage *next = nullptr;
  /// As `peer`, `tag` and `bytes`, but once a receive is matched, the send's.
  uint32_t actualPeer = 0;
  uint32_t actualTag = 0;
  uint64_t actualBytes = 0;
  uint64_t moved = 0;
  /// That of its offer and, once all of a send is queued, of its last message.
  uint64_t number = 0;
};

class Matcher {
public:
  /// A receiver keeps this many messages of each sender, of this length at
  /// most.
  static constexpr uint32_t kKeptMessages = 64;
  static constexpr uint64_t kShortBytes = 4096;

  /// What a receive could not take.
  struct Misfit {
    uint32_t peer = 0;
    uint32_t tag = 0;
    uint64_t sentBytes = 0, room = 0;
    uint32_t sentType = 0, expectedType = 0;
  };

  Matcher(const Job &job, LinkTable &links);
  ~Matcher();

  /// Allocates nothing the second time.
  Status connect(std::span<const TaggedMessage> messages);
  /// Queues connected messages, and counts them in `unfinished` until they end.
  void post(std::span<TaggedMessage> messages, size_t &unfinished);
  bool hasMessages() const { return posted != 0; }
  bool isIdle() const { return !hasMessages() && busy.empty() && !misfit; }
  /// As Execution::advance, but never Progress::Done.
  Progress advance();

  /// After Progress::Mismatch. None of the message was used.
  const Misfit &mismatch() const { return *misfit; }
  /// After Progress::Blocked: the ranks without which these cannot end.
  void addObstacles(std::span<const TaggedMessage> messages,
                    std::vector<Obstacle> &out) const;
  /// Forgets all that are posted, and the network lets go of their memory.
  void abandon();

private:
  struct Peer;
  /// A send that has made itself known.
  struct Arrival {
    uint32_t peer = 0;
    uint32_t tag = 0;
    uint8_t type = 0;
    uint64_t bytes = 0;
    /// If it has not come whole: its offer's number, or this rank's own send.
    std::optional<uint64_t> offer;
    TaggedMessage *ownSend = nullptr;

    bool isWhole() const { return !offer && !ownSend; }
    bool fits(const TaggedMessage &receive) const;
  };
  struct Unexpected : Arrival {
    std::vector<std::byte> payload;
  };

  Status connect(uint32_t rank);
  void wake(Peer &peer);
  void postReceive(TaggedMessage &receive);
  void postSend(TaggedMessage &send);
  void arrive(const Arrival &arrival, const std::byte *payload);
  void match(TaggedMessage &receive, const Arrival &arrival,
             const std::byte *payload);
  void finish(TaggedMessage &message);
  bool takeNext(Peer &peer);
  void take(Peer &peer, const Note &note, const std::byte *payload);
  bool sendNext(Peer &peer);
  bool advance(Peer &peer);

  const Job &job;
  LinkTable &links;
  /// By rank; null until it is connected.
  std::vector<std::unique_ptr<Peer>> peers;
  bool areAllConnected = false;
  /// Those whose links are driven.
  std::vector<Peer *> busy;
  size_t posted = 0;
  Fifo<TaggedMessage> unmatched;
  /// How many of them take any rank.
  size_t openReceives = 0;
  std::list<Unexpected> unexpected;
  /// Nodes to use again, by `isWhole`, so that offers hold no payload's memory.
  std::array<std::list<Unexpected>, 2> spare;
  std::optional<Misfit> misfit;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_MATCHER_H
