// What a dialer says about itself. It is authenticated, but not hidden.

#ifndef CCC_RUNTIME_SOCKET_HELLO_H
#define CCC_RUNTIME_SOCKET_HELLO_H

#include <cstdint>
#include <string>

namespace ccc {

inline constexpr size_t kLongestJobName = 64;

struct Hello {
  bool operator==(const Hello &) const = default;

  /// The job's public name, by which the acceptor finds the secret.
  std::string job;
  // The user's own: who calls, whom it wants, and what for.
  uint32_t from = 0;
  uint32_t to = 0;
  uint32_t purpose = 0;
  uint64_t key = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_HELLO_H
