// The four messages by which a Dialer and an Acceptor show each other that they
// hold the same secret:
//
//   Knock      the hello, the dialer's nonce, and a proof
//   Challenge  a verdict, the acceptor's nonce, and a proof
//   Digest     the dialer's proof over both nonces
//   kWelcome
//
// Each proof is an HMAC of its stage and all that came before. The knock's
// could be replayed, so it admits nobody; it tells likely ranks from strangers
// at once, and keeps strangers from collecting proofs to guess the secret by.
// Until the welcome, the acceptor may drop the connection, and the dialer
// starts again. All have fixed lengths, so nothing after them is read.

#ifndef CCC_RUNTIME_SOCKET_HANDSHAKE_H
#define CCC_RUNTIME_SOCKET_HANDSHAKE_H

#include "runtime/base/Error.h"
#include "runtime/socket/Digest.h"
#include "runtime/socket/Hello.h"

#include <optional>
#include <span>

namespace ccc::handshake {

using Magic = std::array<char, 8>;
using Nonce = std::array<uint8_t, 16>;

inline constexpr Magic kKnockMagic = {'c', 'c', 'c', '-', 't', 'c', 'p', '?'};
inline constexpr Magic kAnswerMagic = {'c', 'c', 'c', '-', 't', 'c', 'p', '!'};
inline constexpr char kWelcome = 'W';

struct Knock {
  Magic magic{};
  std::array<char, kLongestJobName> job{};
  uint32_t jobBytes = 0;
  uint32_t from = 0;
  uint32_t to = 0;
  uint32_t purpose = 0;
  uint64_t key = 0;
  Nonce nonce{};
  Digest proof{};
};
static_assert(sizeof(Knock) == 144);

enum class Verdict : uint64_t { GoOn, NotHere, WrongSecret, WrongInterface };

/// A refusal has no nonce and no proof.
struct Challenge {
  Magic magic{};
  Verdict verdict = Verdict::GoOn;
  Nonce nonce{};
  Digest proof{};
};
static_assert(sizeof(Challenge) == 64);

Result<Knock> makeKnock(const Hello &hello, std::string_view secret);
Result<Challenge> makeChallenge(const Knock &knock, std::string_view secret);
Digest makeResponse(const Knock &knock, const Challenge &challenge,
                    std::string_view secret);

/// Nothing if it is malformed.
std::optional<Hello> helloOf(const Knock &knock);
bool isGenuine(const Knock &knock, std::string_view secret);
bool isGenuine(const Knock &knock, const Challenge &challenge,
               std::string_view secret);

/// A new connection always has room for a whole message.
Status sendWhole(int socket, std::span<const std::byte> message);
/// Reads on from `received`, and returns whether the message is whole.
Result<bool> receiveRest(int socket, std::span<std::byte> message,
                         size_t &received);

template <typename Message>
Status send(int socket, const Message &message) {
  return sendWhole(socket, std::as_bytes(std::span(&message, 1)));
}

/// `received` is 0 again once the message is whole.
template <typename Message>
Result<bool> receive(int socket, Message &message, size_t &received) {
  return receiveRest(socket, std::as_writable_bytes(std::span(&message, 1)),
                     received);
}

} // namespace ccc::handshake

#endif // CCC_RUNTIME_SOCKET_HANDSHAKE_H
