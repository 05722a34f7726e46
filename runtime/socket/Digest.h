// HMAC-SHA256.

#ifndef CCC_RUNTIME_SOCKET_DIGEST_H
#define CCC_RUNTIME_SOCKET_DIGEST_H

#include <array>
#include <cstdint>
#include <string_view>

namespace ccc {

using Digest = std::array<uint8_t, 32>;

Digest keyedDigest(std::string_view key, std::string_view text);
/// Takes the same time wherever they differ.
bool areSame(const Digest &left, const Digest &right);

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_DIGEST_H
