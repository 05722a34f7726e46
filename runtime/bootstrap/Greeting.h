// The two messages of start-up: a rank's greeting, and the answer to it. They
// assume nothing about the connection. Their encoding must never change, so
// that different versions can tell each other that they differ.

#ifndef CCC_RUNTIME_BOOTSTRAP_GREETING_H
#define CCC_RUNTIME_BOOTSTRAP_GREETING_H

#include "runtime/bootstrap/Job.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

struct Greeting {
  std::string secret;
  uint32_t ranks = 0;
  uint32_t rank = 0;
  /// "rank 3 (host n17, pid 4411)".
  std::string description;
  std::vector<Agreement> agreements;
};

std::string hostName();
/// "rank 3 (host n17, pid 4411)".
std::string describeRank(uint32_t rank, std::string_view host, uint32_t pid);
/// "rank 2", "ranks 2, 5-7": those for which `isPresent` is false.
std::string describeAbsent(const std::vector<bool> &isPresent);
Error makeJoinTimeout(std::string_view description,
                      std::chrono::nanoseconds timeout,
                      std::string_view awaited);
Error makeAbort(std::string_view description);

/// Adds the library's version, and any refusal, to the request's agreements.
Greeting makeGreeting(const JoinRequest &request, std::string secret);
std::string encodeGreeting(const Greeting &greeting);
/// Nothing unless it is well formed and has the right secret.
std::optional<Greeting> decodeGreeting(std::string_view bytes,
                                       std::string_view secret);
/// Quotes a refusal, or else names every agreement in which the two differ.
/// Empty if they fit together.
std::string findDifferences(const Greeting &one, const Greeting &other);

/// The errors of ranks that do not fit into one job.
Error makeMiscount(const Greeting &one, const Greeting &other);
Error makeDuplicate(uint32_t rank, std::string_view first,
                    std::string_view second);
/// How long to stay for latecomers after a rank has died, and when it is not
/// clear how many ranks there are.
inline constexpr std::chrono::milliseconds kStayAfterDeath{400};
inline constexpr std::chrono::seconds kStayAfterMiscount{2};

/// A seat admits the rank.
std::string encodeAnswer(const Result<uint32_t> &seat);
Result<uint32_t> decodeAnswer(std::string_view bytes);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_GREETING_H
