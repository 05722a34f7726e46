// The system calls on a connected TCP socket. None blocks or raises SIGPIPE.

#ifndef CCC_RUNTIME_SOCKET_STREAM_H
#define CCC_RUNTIME_SOCKET_STREAM_H

#include "runtime/base/System.h"
#include "runtime/socket/Address.h"

#include <cstddef>
#include <span>

namespace ccc {

/// A host that acknowledges nothing for this long is taken to be gone. A peer
/// that merely does not read is not: its host still answers.
inline constexpr std::chrono::seconds kLongestSilence{30};
inline constexpr std::string_view kPeerEnded = "the peer closed the connection";

/// For options that the socket works without.
void setOption(int socket, int level, int option, int value);
/// Turns on keep-alives, and turns off the delaying of small writes. Accepted
/// sockets inherit both.
void tuneSocket(int socket);
IpAddress localAddressOf(int socket);

/// How many bytes moved, or 0 if none can yet. The error is a bare cause, such
/// as "Broken pipe" or kPeerEnded. `bytes` is not empty.
Result<size_t> sendSome(int socket, std::span<const std::byte> bytes);
Result<size_t> receiveSome(int socket, std::span<std::byte> bytes);

/// Keep-alives cover only an idle connection, and TCP retransmits for a quarter
/// of an hour. TCP_USER_TIMEOUT would cut that short, but also ends connections
/// to peers that are slow to read. So senders call this now and then. It fails
/// if the host is gone, and otherwise says whether anything is unacknowledged.
Result<bool>
checkAcknowledgements(int socket,
                      std::chrono::milliseconds limit = kLongestSilence);

/// Drops what has arrived, and says whether the peer's host has all that was
/// sent, or never will.
bool drain(int socket);

/// Ends the connection, even if a forked child has a copy of the descriptor. It
/// first waits, until `deadline`, for the peer's host to have all that was
/// sent: once this end is closed, a byte from the peer would discard the rest.
void hangUp(int socket, Clock::time_point deadline);

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_STREAM_H
