// The host calls of one communicator that have been posted and have not ended.
//
// Collectives run one at a time, in order, and messages run beside them.
// Whoever waits for one batch drives them all. Once the job is broken the
// backlog forgets its batches, which stay unfinished.
//
// The thread that last used the communicator also drives the backlog whenever
// it waits for anything else. So every use must start with `attend`.

#ifndef CCC_RUNTIME_COMM_BACKLOG_H
#define CCC_RUNTIME_COMM_BACKLOG_H

#include "runtime/comm/Packer.h"

#include <memory>
#include <span>

namespace ccc {

class Backlog {
public:
  Backlog(Communicator &communicator, LinkTable &links, Diagnosis &diagnosis,
          const MoverSet &copyMovers);
  Backlog(const Backlog &) = delete;
  ~Backlog();

  /// Makes the batch's links. An error breaks the job.
  Status connect(const Batch &batch);
  /// For a batch that will be posted often: also plans the calls that it packs
  /// if all ranks group alike, and readies this thread.
  void rehearse(const Batch &batch);
  /// For a connected batch, whose transfers have passed `checkSelfTransfers`.
  void post(Batch &batch);
  bool hasBatches() const;

  /// Runs what is ready. An error has broken the job.
  Status advance();
  /// Breaks the job, unless it is broken, and returns its first error.
  Error fail(const Error &error);

  bool competesForCores() const {
    return communicator.membership().oversubscribed();
  }

  // These take posted batches. An error has broken one of their jobs.
  /// Grows whenever one of their backlogs runs something.
  static uint64_t progressOf(std::span<Batch *const> batches);
  /// After each backlog has advanced without running anything.
  static Status checkWaits(std::span<Batch *const> batches,
                           std::chrono::nanoseconds waited);
  static Status await(std::span<Batch *const> batches);

  /// For a call outside a group. The caller fills it, and calls `runLone`.
  Batch &startLone();
  Status runLone();

  /// Makes it an errand of this thread, and of no other. If it is idle it
  /// becomes nobody's, and the result is false.
  bool attend() noexcept;
  /// Makes it nobody's errand, until the next `attend`.
  void leaveMinder();

private:
  class Minder;

  bool isIdle() const;
  Result<bool> advanceAll();
  Result<bool> admit();
  void release(Batch &batch);
  Result<bool> advanceCalls();
  void startCalls(Batch &batch);
  std::optional<Error> diagnoseMessages(const Batch &batch,
                                        std::chrono::nanoseconds waited);
  Status checkWait(const Batch &batch, std::chrono::nanoseconds waited);
  Error explainMisfit() const;

  Communicator &communicator;
  Diagnosis &diagnosis;
  /// The first waits for its event, and the others wait behind it.
  Fifo<Batch> heldBack;
  /// The rest is about the calls of the first.
  Fifo<Batch> withCalls;
  size_t callsDone = 0;
  /// How many the activity stands for, if there is one.
  size_t callsRunning = 0;
  Activity activity;
  /// How many of the next calls all ranks can pack.
  size_t agreed = 0;
  /// Where the calls end that this rank has found it can pack.
  size_t packableEnd = 0;
  Packer packer;

  Transfers transfers;
  Matcher matcher;
  std::vector<Obstacle> obstacles;
  /// Those that ran something.
  uint64_t advances = 0;
  /// Planning a packed call may wait, and so run errands.
  bool isAdvancing = false;
  std::shared_ptr<Minder> minder;
  Batch lone;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_BACKLOG_H
