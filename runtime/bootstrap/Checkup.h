// What `ccc doctor PID` learns of a running job, and how it travels.

#ifndef CCC_RUNTIME_BOOTSTRAP_CHECKUP_H
#define CCC_RUNTIME_BOOTSTRAP_CHECKUP_H

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ccc::checkup {

/// The process's first word to a doctor. It changes with the encoding.
inline constexpr std::string_view kGreeting = "ccc checkup 1";

/// Of the abstract socket where a process answers. `pid` is the one that it has
/// in its own namespace, which `namespaceFile` stands for.
std::string socketName(const std::string &namespaceFile, pid_t pid);

struct Awaited {
  uint32_t rank = 0;
  /// "to receive from", "to send to" or "for".
  std::string relation;
  /// In the schedule's source; empty if there is none.
  std::string place;

  bool operator==(const Awaited &) const = default;
};

struct Wait {
  /// "allreduce #7", "cccCommSplit".
  std::string activity;
  /// Empty unless it is a collective.
  std::string schedule;
  uint64_t milliseconds = 0;
  /// The first few.
  std::vector<Awaited> awaited;
};

struct Call {
  uint64_t number = 0;
  /// "allreduce of 8 f32, sum".
  std::string text;
};

/// What a rank says of itself.
struct Answer {
  /// Oldest first.
  std::vector<Call> lastCalls;
  std::vector<Wait> waits;
};

enum class State : uint8_t { Answered, Stopped, Silent, Died, Left, Absent };

struct Rank {
  /// "rank 3 (host n17, pid 4411)".
  std::string description;
  State state = State::Absent;
  Answer answer;
};

struct Communicator {
  /// Those of the process that was asked.
  std::vector<uint32_t> ownRanks;
  /// What start-up waits for; empty once it is over.
  std::string startUp;
  /// Empty unless it is broken.
  std::string failure;
  std::vector<Rank> ranks;
};

std::string encodeAnswer(const Answer &answer);
/// One that was cut short loses what is missing.
Answer decodeAnswer(std::string_view bytes);
std::string encodeReport(const std::vector<Communicator> &report);
std::optional<std::vector<Communicator>> decodeReport(std::string_view bytes);

} // namespace ccc::checkup

#endif // CCC_RUNTIME_BOOTSTRAP_CHECKUP_H
