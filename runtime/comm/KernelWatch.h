// Nobody waits for a GPU call, so the service thread stands in for its caller.
// It turns what a kernel reports, and calls that cannot end, into the job's
// error, and ends this rank's kernels once the job has failed. Any thread may
// call anything, and nothing calls the driver.

#ifndef CCC_RUNTIME_COMM_KERNELWATCH_H
#define CCC_RUNTIME_COMM_KERNELWATCH_H

#include "format/kernel/Wire.h"
#include "runtime/comm/Diagnosis.h"
#include "runtime/comm/KindBoard.h"

#include <mutex>
#include <optional>
#include <vector>

namespace ccc {

class KernelWatch {
public:
  /// The Call::tag of sends and receives.
  static constexpr uint32_t kTransferTag = 0;

  KernelWatch(Job &job, const CallBoard &board, const KindBoard &kinds,
              const Diagnosis &diagnosis, kernel::Mailbox &mailbox);
  KernelWatch(const KernelWatch &) = delete;
  ~KernelWatch();

  /// Returns what `tagOf` takes.
  uint32_t enrol(const Program &program);
  /// `number` is the call's on the board.
  static uint32_t tagOf(uint32_t program, uint64_t number) {
    return program << kNumberBits | (number & kNumberMask);
  }
  /// For the same call, so many numbers later.
  static uint32_t shiftTag(uint32_t tag, uint64_t calls) {
    return tag == kTransferTag ? tag : tagOf(tag >> kNumberBits, tag + calls);
  }

  bool hasFault() const;
  void check();

private:
  static constexpr unsigned kNumberBits = 20;
  static constexpr uint32_t kNumberMask = (1U << kNumberBits) - 1;

  Activity activityOf(uint32_t tag);
  Error explainFault();
  std::optional<Error> findError(bool isFaulty);
  void report(bool isFaulty);
  // Only the service thread calls these.
  void watch();
  void noteKernelWait(uint32_t awaited);
  void watchForDeserter(uint32_t awaited);
  void watchOtherNodes(bool kernelWaits);

  Job &job;
  const CallBoard &board;
  const KindBoard &kinds;
  const Diagnosis &diagnosis;
  kernel::Mailbox &mailbox;
  /// The latest samples of Mailbox::awaited that named a rank that had left.
  uint32_t sightings = 0;
  uint32_t sighted = 0;
  /// The call that a kernel was last seen to wait in, and when.
  uint32_t awaitedTag = 0;
  Clock::time_point firstAwaited, lastAwaited;
  uint64_t watchedCall = 0;
  Clock::time_point lastMoved = Clock::now();
  uint64_t noticesSeen = 0;
  std::mutex mutex;
  /// The first stands for sends and receives.
  std::vector<const Program *> programs{nullptr};
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_KERNELWATCH_H
