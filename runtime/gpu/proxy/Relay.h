// Moves messages between a kernel's links and one connection: those of one
// peer, channel and port, both ways. Calls take turns in the order that they
// were added. Only the proxy thread uses it, and it never blocks.

#ifndef CCC_RUNTIME_GPU_PROXY_RELAY_H
#define CCC_RUNTIME_GPU_PROXY_RELAY_H

#include "runtime/base/System.h"
#include "runtime/gpu/proxy/Parcel.h"
#include "runtime/network/Line.h"

#include <array>
#include <list>
#include <optional>

namespace ccc::proxy {

/// What all of a rank's relays share.
struct Setting {
  Job &job;
  net::Transport &transport;
  /// Holds all payloads.
  const net::Region &region;
  bool onDevice = false;
  net::RailFinder railTo;
};

class Relay {
public:
  Relay(const Setting &setting, const Route &route);

  /// Starts the link's part in a call, and counts it in `orders` until it ends.
  void add(Orders &orders, const Call &call, const Route &route);
  /// Whether anything happened. An error is for the caller to break the job.
  Result<bool> advance();

  uint32_t peer() const { return line.peer(); }
  bool windDown() { return line.windDown(); }
  bool isIdle() const { return out.runs.empty() && in.runs.empty(); }
  /// Whether it holds sends of a launch that may have ended.
  bool owesSends() const;

  // These are for a relay that is not idle, and has just failed to advance.

  struct Wait {
    pollfd event{-1, 0, 0};
    /// A kernel, for one, wakes nobody.
    bool mustPoll = false;
  };
  Wait awaited();
  /// Fails once it has long been clear that nothing more will happen.
  Status checkPeer(Clock::time_point now);

private:
  /// One call's messages, one way.
  struct Run {
    Orders *orders = nullptr;
    /// The first message that is not started, and its number.
    Cursor cursor;
    uint64_t next = 0;
    uint64_t end = 0;
  };
  struct Piece {
    /// As it was after the piece had been taken.
    Parcel parcel;
    std::span<std::byte> memory;
    MessageHeader header;
  };
  struct Flow {
    static constexpr uint32_t kMostPieces = 8;

    Piece &piece(uint64_t number) { return pieces[number % kMostPieces]; }
    bool isFull() const { return started - ended == kMostPieces; }
    bool isMoving() const { return started != ended; }

    std::list<Run> runs, spare;
    /// The first of `runs` with a message that is not started.
    std::list<Run>::iterator current = runs.end();
    /// What is left of the last message that was.
    Parcel parcel;
    /// They count pieces, as the connection does.
    uint64_t started = 0, ended = 0;
    std::array<Piece, kMostPieces> pieces;
  };

  /// The next message of the current run becomes the flow's parcel.
  void startMessage(Flow &flow) const;
  static void endMessage(Flow &flow, const Parcel &parcel,
                         size_t Orders::*runsLeft);
  net::Payload payloadOf(const Piece &piece) const;

  bool hasPieceToSend() const;
  void announce(net::Connection &connection);
  void send(net::Connection &connection);
  bool hasRoomToReceive() const;
  Status accept(net::Connection &connection, const net::Envelope &envelope);
  Status receive(net::Connection &connection);
  uint64_t countEvents() const;

  const Setting &setting;
  net::Line line;
  Flow out, in;
  uint64_t delivered = 0;
  /// The kernel has been shown a header that it will report.
  bool isMismatched = false;
  std::optional<Clock::time_point> atEndSince;
};

} // namespace ccc::proxy

#endif // CCC_RUNTIME_GPU_PROXY_RELAY_H
