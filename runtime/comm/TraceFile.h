// A process's file in the folder of CCC_TRACE: events in the JSON format that
// Perfetto and Chrome read. It is whole after every write, so that of a job
// that hangs or is killed opens too. Any thread may use it.

#ifndef CCC_RUNTIME_COMM_TRACEFILE_H
#define CCC_RUNTIME_COMM_TRACEFILE_H

#include "runtime/base/FileDescriptor.h"
#include "runtime/base/System.h"

#include <atomic>
#include <mutex>
#include <string>

namespace ccc {

class TraceFile {
public:
  /// The same for the same folder. It lives as long as the process.
  static Result<TraceFile *> open(const std::string &folder);
  /// Use `open`.
  TraceFile(std::string path, FileDescriptor file);

  /// `text` as a JSON string.
  static std::string quote(std::string_view text);
  /// Adds the event that names a new track to `events`, and returns the track.
  uint32_t addTrack(std::string_view name, std::string &events);
  /// Adds an event to `events`. `phase` is 'B', 'E' or 'i', and `fields` has a
  /// comma before each.
  void addEvent(char phase, uint32_t track, Clock::time_point time,
                std::string_view fields, std::string &events) const;
  void append(std::string events);
  /// Whether it has reached its limit or could not be written.
  bool hasEnded() const { return ended.load(std::memory_order_relaxed); }

private:
  std::string path;
  /// Unlike a pid, it differs between hosts.
  uint32_t process;
  /// Added to Clock's time, it gives one that hosts share.
  std::chrono::nanoseconds offset;
  // Relaxed, both: they guard no data.
  std::atomic<uint32_t> tracks{0};
  std::atomic<bool> ended{false};

  std::mutex mutex;
  FileDescriptor file;
  /// Without the closing bracket.
  uint64_t length = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_TRACEFILE_H
