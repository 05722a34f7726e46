// Records one rank's calls, steps and waits. The rank's thread only notes them;
// the service thread, or the last thread out, writes them to the TraceFile.

#ifndef CCC_RUNTIME_COMM_TRACE_H
#define CCC_RUNTIME_COMM_TRACE_H

#include "format/Program.h"
#include "runtime/comm/CallBoard.h"
#include "runtime/comm/TraceFile.h"
#include "runtime/engine/Execution.h"

#include <mutex>
#include <vector>

namespace ccc {

class Trace final : public Observer {
public:
  /// The programs that it is given must outlive it.
  Trace(Job &job, TraceFile &file);
  Trace(const Trace &) = delete;
  ~Trace();

  /// It ends with the execution that is observed.
  void beginCall(const Program &program, CallBoard::Entry entry,
                 uint64_t number);
  void noteLaunch(CallBoard::Entry entry, uint64_t number);
  /// A send or receive has been posted. `peer` is kNone for any rank.
  void noteMessage(Direction direction, uint32_t peer, uint64_t bytes);
  /// After the sends and receives have been driven.
  void afterMessages(Progress progress);

  void beginStep(uint32_t lane, uint32_t step, uint64_t tile,
                 SiteId site) override;
  void endStep(uint32_t lane) override;
  void beforeAdvance() override;
  void afterAdvance(const Execution &execution, Progress progress) override;

  /// Any thread may call it. It waits for no lock beyond `deadline`.
  void flush(Clock::time_point deadline = Clock::time_point::max());

private:
  /// The lanes' follow.
  enum Track : uint8_t { kCalls, kMessages, kFirstLane };
  struct Event {
    enum Kind : uint8_t { Call, Launch, Step, Wait, Message, Messages, End };

    Kind kind;
    uint32_t track;
    Clock::time_point time = Clock::now();
    /// A call's number, a step's tile, or a message's bytes.
    uint64_t number = 0;
    uint32_t step = 0;
    CallBoard::Entry entry;
    const Program *program = nullptr;
    Obstacle peer{kNone};
  };

  void record(const Event &event);
  static std::string fieldsOf(const Event &event);
  uint32_t trackInFile(uint32_t track, std::string &events);

  Job &job;
  TraceFile &file;
  pid_t process;
  std::string name;

  // Only the rank's thread uses these.
  const Program *running = nullptr;
  Clock::time_point advanceBegan;
  bool callWaits = false, hasMessages = false, messagesWait = false;
  std::vector<Obstacle> obstacles;

  std::mutex recordMutex;
  std::vector<Event> recorded;
  /// Guards the rest, and is taken first.
  std::mutex flushMutex;
  std::vector<Event> flushed;
  /// By Track; 0 until it has an event.
  std::vector<uint32_t> tracks;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_TRACE_H
