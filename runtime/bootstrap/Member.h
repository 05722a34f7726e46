// A rank's seat on its node's board and, in a job of several nodes, its mesh.
// For as long as it exists the rank is present, its lifeline is held, and the
// watchdog checks on its peers.
//
// The copy that a forked child inherits changes nothing that others see.

#ifndef CCC_RUNTIME_BOOTSTRAP_MEMBER_H
#define CCC_RUNTIME_BOOTSTRAP_MEMBER_H

#include "runtime/base/System.h"
#include "runtime/bootstrap/Board.h"
#include "runtime/bootstrap/Segment.h"
#include "runtime/bootstrap/WaitNotes.h"

#include <unistd.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace ccc {

class Mesh;
struct MeshSettings;

class Member {
public:
  /// The seat must have been granted to the caller alone.
  static Result<std::unique_ptr<Member>>
  takeSeat(std::shared_ptr<Segment> segment, uint32_t seat,
           const Arrival &arrival);
  ~Member();

  uint32_t rank() const { return ownRank; }
  uint32_t seat() const { return ownSeat; }
  const Board &board() const { return view; }
  Doorbell &doorbell() const { return view.doorbells()[ownSeat]; }
  const std::shared_ptr<Segment> &segment() const { return memory; }
  bool isInherited() const { return owner != getpid(); }
  WaitNotes &waitNotes() { return notes; }
  /// If so, it has its mesh, unless the job needs none.
  bool hasStarted() const { return view.phase() == JobPhase::Started; }

  /// Opens the mesh, and posts the rank's card.
  Status link(MeshSettings settings);
  /// Null until then.
  Mesh *mesh() const { return ownMesh.get(); }

  /// As Job::fail, from any thread.
  Error fail(const Error &error);
  /// The mesh spreads it at its next tick.
  void failOnThisNode(const Error &error);
  /// Shows that this process runs, and deals with ranks whose own has ended.
  void checkPeers();
  /// As Job::setWatch.
  void setWatch(const void *watcher, std::function<void()> function);
  /// As Job::setCallLister.
  void setCallLister(std::function<std::vector<checkup::Call>()> function);
  /// As Job::setReporter.
  void setReporter(uint64_t topic, std::function<std::string(bool)> function);
  void runWatches();
  /// If there is a new one.
  void answerInquiry();
  void callCheckup();
  /// If there is a new one.
  void answerCheckup();
  /// What is known of each rank since `callCheckup`.
  std::vector<checkup::Rank> readCheckup() const;
  /// The process is in exit(). It waits for no lock beyond `deadline`.
  void announceExit(Clock::time_point deadline);

private:
  Member(std::shared_ptr<Segment> segment, uint32_t seat, uint32_t rank);

  std::shared_ptr<Segment> memory;
  Board view;
  uint32_t ownSeat;
  uint32_t ownRank;
  /// The process that took the seat; 0 until then.
  pid_t owner = 0;
  std::mutex failMutex;
  std::mutex watchMutex;
  std::map<const void *, std::function<void()>> watches;
  std::function<std::vector<checkup::Call>()> listCalls;
  std::map<uint64_t, std::function<std::string(bool)>> reporters;
  /// Set under `watchMutex`, before any thread but the watchdog knows of this.
  std::unique_ptr<Mesh> ownMesh;
  WaitNotes notes;
  // Only the service thread uses these.
  uint32_t lastBeat = 0;
  uint64_t checkupCalled = 0, checkupAnswered = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_MEMBER_H
