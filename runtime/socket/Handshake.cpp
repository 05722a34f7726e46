#include "runtime/socket/Handshake.h"

#include "runtime/socket/Stream.h"

#include <sys/random.h>

namespace ccc::handshake {
namespace {

template <typename Message>
std::string_view beforeProof(const Message &message) {
  return {reinterpret_cast<const char *>(&message), offsetof(Message, proof)};
}

template <typename... Messages>
Digest prove(std::string_view secret, std::string_view stage,
             const Messages &...messages) {
  return keyedDigest(secret, concat(stage, beforeProof(messages)...));
}

Status draw(Nonce &nonce) {
  auto call = [&] { return getrandom(nonce.data(), nonce.size(), 0); };
  if (retryInterrupted(call) < 0)
    return makeSystemError("cannot draw a nonce");
  return {};
}

} // namespace

Result<Knock> makeKnock(const Hello &hello, std::string_view secret) {
  if (hello.job.size() > kLongestJobName)
    return makeError(cccInvalidArgument, "the job's name is longer than ",
                     kLongestJobName, " bytes");
  Knock knock{.magic = kKnockMagic,
              .from = hello.from,
              .to = hello.to,
              .purpose = hello.purpose,
              .key = hello.key};
  knock.jobBytes = hello.job.copy(knock.job.data(), knock.job.size());
  return draw(knock.nonce).map([&] {
    knock.proof = prove(secret, "knock", knock);
    return knock;
  });
}

Result<Challenge> makeChallenge(const Knock &knock, std::string_view secret) {
  Challenge challenge{.magic = kAnswerMagic};
  return draw(challenge.nonce).map([&] {
    challenge.proof = prove(secret, "challenge", knock, challenge);
    return challenge;
  });
}

Digest makeResponse(const Knock &knock, const Challenge &challenge,
                    std::string_view secret) {
  return prove(secret, "response", knock, challenge);
}

std::optional<Hello> helloOf(const Knock &knock) {
  if (knock.magic != kKnockMagic || knock.jobBytes > knock.job.size())
    return std::nullopt;
  return Hello{std::string(knock.job.data(), knock.jobBytes), knock.from,
               knock.to, knock.purpose, knock.key};
}

bool isGenuine(const Knock &knock, std::string_view secret) {
  return areSame(knock.proof, prove(secret, "knock", knock));
}

bool isGenuine(const Knock &knock, const Challenge &challenge,
               std::string_view secret) {
  return areSame(challenge.proof, prove(secret, "challenge", knock, challenge));
}

Status sendWhole(int socket, std::span<const std::byte> message) {
  auto sent = sendSome(socket, message);
  if (!sent)
    return tl::unexpected(sent.error());
  if (*sent < message.size())
    return makeError(cccSystemError, describeErrno(ENOBUFS));
  return {};
}

Result<bool> receiveRest(int socket, std::span<std::byte> message,
                         size_t &received) {
  return receiveSome(socket, message.subspan(received)).map([&](size_t bytes) {
    received += bytes;
    bool isWhole = received == message.size();
    if (isWhole)
      received = 0;
    return isWhole;
  });
}

} // namespace ccc::handshake
