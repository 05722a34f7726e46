#include "runtime/socket/Digest.h"

// These two have one implementation each, so they need no sodium_init.
#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/crypto_verify_32.h>

namespace ccc {

static_assert(sizeof(Digest) == crypto_auth_hmacsha256_BYTES);

Digest keyedDigest(std::string_view key, std::string_view text) {
  auto bytesOf = [](std::string_view view) {
    return reinterpret_cast<const uint8_t *>(view.empty() ? "" : view.data());
  };
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, bytesOf(key), key.size());
  crypto_auth_hmacsha256_update(&state, bytesOf(text), text.size());
  Digest digest;
  crypto_auth_hmacsha256_final(&state, digest.data());
  return digest;
}

bool areSame(const Digest &left, const Digest &right) {
  return crypto_verify_32(left.data(), right.data()) == 0;
}

} // namespace ccc
