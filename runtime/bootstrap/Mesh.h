// One rank's end of the control plane of a job of several nodes: a listener,
// and links to its neighbours in the tree (Tree.h), over which the bulletin
// spreads.
//
// Start-up sends the roster along the tree, readiness up to rank 0, and the
// start down again. Later, when a rank goes, its neighbours link up around it.
// One that goes unannounced has died. So that no announcement is lost when
// neighbours leave together, a rank that leaves hands over what it knows: to a
// rank that stays, or to a lower one, which then has to hand it over in turn.
// They also link up around a rank that does not answer an inquiry, so that one
// which is stopped cuts nobody off.
//
// Mesh.cpp has what the rank calls, and MeshLinks.cpp the upkeep of the links.

#ifndef CCC_RUNTIME_BOOTSTRAP_MESH_H
#define CCC_RUNTIME_BOOTSTRAP_MESH_H

#include "runtime/bootstrap/Bulletin.h"
#include "runtime/bootstrap/Meetings.h"
#include "runtime/bootstrap/Pinboard.h"
#include "runtime/bootstrap/Roster.h"
#include "runtime/socket/Acceptor.h"
#include "runtime/socket/FramedSocket.h"

#include <functional>
#include <map>
#include <memory>

namespace ccc {

class Member;
class Switchboard;

enum Topic : uint64_t {
  /// Its version is the last inquiry that the rank has answered.
  kAnsweredTopic,
  kCallsTopic,
  kKindsTopic,
  kFirstPinboardTopic,
  /// Each Exchange has two from here on.
  kFirstExchangeTopic =
      kFirstPinboardTopic + static_cast<uint64_t>(PinboardName::Count)
};

struct MeshSettings {
  /// Tells this job from others that were made from the same id.
  uint64_t session = 0;
  std::string secret;
  Interfaces interfaces;
  std::chrono::nanoseconds timeout{0};
};

class Mesh {
public:
  /// It is reached only if the service threads of its neighbours are stopped.
  static constexpr std::chrono::milliseconds kLongestHandover{500};

  /// `member` must outlive the result.
  static Result<std::unique_ptr<Mesh>> open(Member &member,
                                            MeshSettings settings);
  ~Mesh();

  // Any thread may call these.
  Contact contact() const;
  /// For the one rank to which the root gives the roster. Returns whether it is
  /// well formed.
  bool spreadRoster(std::string_view bytes);
  bool hasRoster() const;
  /// Once the job has started.
  const Roster &roster() const { return *knownRoster; }
  bool hasLeft(uint32_t rank) const { return bulletin.hasLeft(rank); }
  bool hasDied(uint32_t rank) const { return bulletin.hasDied(rank); }
  /// Tells all ranks of the start, or the failure, that is on the node's board.
  void spreadBoard();
  /// As Job::meet.
  Result<std::optional<Socket>> meet(uint32_t peer, uint64_t key);
  void leave();

  /// Versions count from 1. Each rank's doorbell rings when it hears.
  void publish(uint64_t topic, uint64_t version, std::string bytes);
  /// Publishes the next version, unless it would say the same.
  void revise(uint64_t topic, std::string bytes);
  /// 0 if the rank has said nothing.
  uint64_t versionOf(uint64_t topic, uint32_t author) const;
  /// Those of all ranks.
  void readVersions(uint64_t topic, std::span<uint64_t> versions) const;
  /// Empty if the rank has said nothing.
  std::string read(uint64_t topic, uint32_t author) const;
  /// Part of it, as if zeros followed.
  void read(uint64_t topic, uint32_t author, size_t offset,
            std::span<std::byte> to) const;
  /// The number of the latest inquiry. Every rank answers each with the
  /// reports of Job::setReporter.
  uint64_t inquiry() const;
  /// Makes a new one, unless the last is less than `period` old. Returns the
  /// latest.
  uint64_t inquire(Clock::duration period);
  /// Both return the number of the latest checkup.
  uint64_t callCheckup();
  uint64_t checkup() const;
  /// Tells only the neighbours in the tree, in place of the last such word.
  void whisper(uint64_t word);
  /// Takes the last word of each neighbour that has whispered.
  void forEachWhisper(
      const std::function<void(uint32_t peer, uint64_t word)> &visit) const;
  /// Changes whenever a notice does.
  uint64_t noticesHeard() const {
    // Relaxed: only a hint to take the lock and look.
    return noticeCount.load(std::memory_order_relaxed);
  }

  // For the switchboard, which holds the lock.
  void serve(uint32_t item);
  /// Acts on all that has changed.
  void settle();
  void tick();
  void beginLeaving(bool inExit);
  bool isHandingOver() const;
  void closeSockets();

private:
  enum Purpose : uint32_t { kLink, kMeeting };
  enum class Say : uint8_t {
    News,
    Roster,
    Ready,
    TakeOver,
    Taken,
    Declined,
    Whisper
  };
  enum Stage : uint32_t { kStaying, kHandingOver, kHandedOver };

  struct Link {
    uint32_t peer;
    FramedSocket socket;
    News unsent;
    Clock::time_point opened = Clock::now();
    bool isHeard = false;
    /// The last `custody` that the peer was asked to take over.
    uint32_t asked = 0;
    bool hasDeclined = false;
    /// 0 if there is none.
    uint64_t whispered = 0;
  };
  struct Call {
    uint32_t peer;
    Dialer dialer;
    Clock::time_point opened = Clock::now();
  };
  /// A rank that is gone, for a reason that has yet to be heard.
  struct Loss {
    std::string cause;
    /// Whether a working link broke, on which it would have said goodbye.
    bool wasLinked;
    Clock::time_point noticed = Clock::now();
  };

  /// A neighbour that has yet to answer an inquiry.
  struct Debt {
    uint64_t lastAnswered;
    Clock::time_point since = Clock::now();
    bool isOverdue = false;
  };

  Mesh(Member &member, MeshSettings settings);
  Dialer makeDialer(uint32_t peer, Purpose purpose, uint64_t key,
                    uint32_t item) const;
  std::string jobName() const { return concat("ccc-", settings.session); }
  std::string describe(uint32_t peer) const;
  void announce(News news, const Link *source = nullptr);
  void announceBoard();
  void fail(const Error &error);
  bool takeRoster(std::string_view bytes, uint32_t after);
  void reportReadiness();
  bool hear(Link &link, std::string_view message);
  void answerHandover(Link &link, uint32_t serial);
  void continueHandover();
  void setStage(Stage next);

  void acceptCalls();
  void serveCall(uint32_t item);
  void serveLink(uint32_t item);
  Link *addLink(uint32_t peer, Socket socket);
  void dropLink(uint32_t item, const Error &cause);
  void dropSilentLinks();
  bool isInTouchWith(uint32_t peer) const;
  void dialNeighbours(bool alsoLower);
  void reviewDebts();
  void judgeLosses();
  Error explainLoss(uint32_t peer, const Loss &loss) const;
  static void send(Link &link, std::string_view message);

  Member &member;
  Switchboard &switchboard;
  const MeshSettings settings;
  const uint32_t rank;
  const uint32_t ranks;
  /// Of this mesh's tokens; 0 until it is on the switchboard.
  uint32_t owner = 0;
  uint32_t lastItem = 0;

  /// A forked child has none.
  std::optional<Acceptor> acceptor;
  bool hasWarnedOfWant = false;
  std::map<uint32_t, Link> links;
  std::map<uint32_t, Call> calls;
  Meetings meetings;
  std::optional<Roster> knownRoster;
  Bulletin bulletin;
  Clock::time_point lastInquiry;
  std::atomic<uint64_t> noticeCount{0};

  /// The longest chain of start-up messages that has reached this rank.
  uint32_t rounds = 0;
  uint32_t readyChildren = 0;
  bool isReady = false;

  std::map<uint32_t, Loss> losses;
  std::map<uint32_t, Debt> debts;
  /// Whether the tree may have changed since the neighbours were dialled.
  bool mayLackLinks = false;
  Clock::time_point lastRepair;
  uint32_t ticks = 0;

  /// A Stage, as a word for futexes.
  std::atomic<uint32_t> stage{kStaying};
  /// Goes up whenever this rank has more to hand over.
  uint32_t custody = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_MESH_H
