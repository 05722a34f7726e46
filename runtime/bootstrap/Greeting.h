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

/// Adds the library's version to the request's agreements.
Greeting makeGreeting(const JoinRequest &request, std::string secret);
std::string encodeGreeting(const Greeting &greeting);
/// Nothing unless it is well formed and has the right secret.
std::optional<Greeting> decodeGreeting(std::string_view bytes,
                                       std::string_view secret);
/// Names every agreement in which the two differ; empty if there is none.
std::string findDifferences(const Greeting &one, const Greeting &other);

/// Success admits the rank.
std::string encodeAnswer(const Status &answer);
Status decodeAnswer(std::string_view bytes);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_GREETING_H
