#include "runtime/gpu/proxy/Relay.h"

#include "runtime/bootstrap/Job.h"
#include "runtime/gpu/proxy/Ring.h"

namespace ccc::proxy {
namespace {

/// Host calls' keys have the top bit clear.
uint64_t keyOf(const Route &route) {
  return uint64_t{1} << 63 | uint64_t{route.link->end.port} << 16 |
         route.channel;
}

Ring &ringOf(const Cursor &cursor) { return *cursor.route().ring; }

} // namespace

Relay::Relay(const Setting &setting, const Route &route)
    : setting(setting),
      line(setting.job, setting.transport, route.link->end.peer, keyOf(route),
           {.rail = setting.railTo(route.link->end.peer, route.channel),
            .onDevice = setting.onDevice}) {}

void Relay::add(Orders &orders, const Call &call, const Route &route) {
  Cursor cursor(orders, call, route);
  uint64_t count = cursor.countMessages();
  if (count == 0)
    return;
  bool sends = route.link->end.direction == Direction::Send;
  Flow &flow = sends ? out : in;
  if (flow.spare.empty())
    flow.spare.emplace_back();
  auto run = flow.spare.begin();
  flow.runs.splice(flow.runs.end(), flow.spare, run);
  uint64_t first = route.ring->expect(count);
  *run = {&orders, cursor, first, first + count};
  if (flow.current == flow.runs.end())
    flow.current = run;
  ++(sends ? orders.sendsLeft : orders.receivesLeft);
}

void Relay::startMessage(Flow &flow) const {
  Run &run = *flow.current;
  flow.parcel = Parcel(run.cursor, run.next++, setting.onDevice);
  run.cursor.advance();
  if (run.next == run.end)
    ++flow.current;
}

void Relay::endMessage(Flow &flow, const Parcel &parcel,
                       size_t Orders::*runsLeft) {
  ringOf(parcel.message()).retire();
  const Run &run = flow.runs.front();
  if (parcel.number() + 1 != run.end)
    return;
  --(run.orders->*runsLeft);
  flow.spare.splice(flow.spare.begin(), flow.runs, flow.runs.begin());
}

net::Payload Relay::payloadOf(const Piece &piece) const {
  return {piece.memory.data(), &setting.region};
}

bool Relay::hasPieceToSend() const {
  return out.parcel.hasPieces() ||
         (out.current != out.runs.end() &&
          ringOf(out.current->cursor).holds(out.current->next));
}

void Relay::announce(net::Connection &connection) {
  while (!out.isFull() && hasPieceToSend()) {
    if (!out.parcel.hasPieces()) {
      startMessage(out);
      out.parcel.pack();
    }
    Piece &piece = out.piece(out.started);
    piece.parcel = out.parcel;
    piece.memory = piece.parcel.takePiece();
    if (!connection.announce(
            {ringOf(out.parcel.message()).read(out.parcel.number()),
             static_cast<uint32_t>(piece.memory.size())}))
      return;
    out.parcel = piece.parcel;
    ++out.started;
  }
}

void Relay::send(net::Connection &connection) {
  announce(connection);
  while (delivered != out.started && connection.isGranted() &&
         connection.deliver(payloadOf(out.piece(delivered)))) {
    ++delivered;
    announce(connection);
  }
  if (out.ended == delivered)
    return;
  for (uint64_t sent = connection.sent(); out.ended < sent; ++out.ended)
    if (const Parcel &parcel = out.piece(out.ended).parcel; !parcel.hasPieces())
      endMessage(out, parcel, &Orders::sendsLeft);
}

bool Relay::hasRoomToReceive() const {
  return !isMismatched && !in.isFull() &&
         (in.parcel.hasPieces() ||
          (in.current != in.runs.end() &&
           ringOf(in.current->cursor).hasRoomFor(in.current->next)));
}

/// The kernel checks the call's number, which only it knows.
Status Relay::accept(net::Connection &connection,
                     const net::Envelope &envelope) {
  if (!in.parcel.hasPieces())
    startMessage(in);
  const Cursor &message = in.parcel.message();
  if (envelope.header.stamp.arguments != message.argumentHash() ||
      envelope.header.blockBytes != message.blockBytes()) {
    ringOf(message).publish(in.parcel.number(), envelope.header);
    isMismatched = true;
    return {};
  }
  std::span<std::byte> memory = in.parcel.takePiece();
  if (envelope.bytes != memory.size())
    return makeError(cccInvalidUsage, "a GPU call does not match: ",
                     setting.job.describe(peer()), " sent a message of ",
                     counted(envelope.bytes, "byte"), ", rank ",
                     setting.job.rank(), " expected ", memory.size());
  Piece &piece = in.piece(in.started++);
  piece = {in.parcel, memory, envelope.header};
  connection.accept(payloadOf(piece));
  return {};
}

Status Relay::receive(net::Connection &connection) {
  while (const net::Envelope *envelope =
             hasRoomToReceive() ? connection.peek() : nullptr)
    if (Status status = accept(connection, *envelope); !status)
      return status;
  if (!in.isMoving())
    return {};
  for (uint64_t whole = connection.received(); in.ended < whole; ++in.ended) {
    const Piece &piece = in.piece(in.ended);
    if (piece.parcel.hasPieces())
      continue;
    piece.parcel.unpack();
    ringOf(piece.parcel.message()).publish(piece.parcel.number(), piece.header);
    endMessage(in, piece.parcel, &Orders::receivesLeft);
  }
  return {};
}

uint64_t Relay::countEvents() const {
  return out.started + delivered + out.ended + in.started + in.ended;
}

Result<bool> Relay::advance() {
  net::Connection *connection = line.get();
  if (!connection)
    return false;
  uint64_t before = countEvents();
  send(*connection);
  if (Status status = receive(*connection); !status)
    return tl::unexpected(status.error());
  if (countEvents() == before)
    return false;
  atEndSince.reset();
  return true;
}

bool Relay::owesSends() const {
  if (out.runs.empty())
    return false;
  const Run &run = out.runs.front();
  return run.orders->receivesLeft == 0 && ringOf(run.cursor).holds(run.end - 1);
}

Relay::Wait Relay::awaited() {
  bool toSend = out.isMoving() || out.parcel.hasPieces();
  bool toReceive = in.isMoving() || hasRoomToReceive();
  Wait wait;
  if (toSend || toReceive)
    wait.event = line.awaited(toSend, toReceive);
  wait.mustPoll = wait.event.fd < 0 || out.current != out.runs.end() ||
                  (in.current != in.runs.end() && !hasRoomToReceive());
  return wait;
}

Status Relay::checkPeer(Clock::time_point now) {
  // What the peer sent before its end may still be waiting for a kernel.
  bool needsPeer =
      out.isMoving() || hasPieceToSend() || in.isMoving() || hasRoomToReceive();
  if (!needsPeer || !line.isAtEnd()) {
    atEndSince.reset();
    return {};
  }
  atEndSince = atEndSince.value_or(now);
  if (now - *atEndSince < net::kTimeToLearnCause)
    return {};
  Job &job = setting.job;
  if (job.hasLeft(peer()))
    return makeError(
        cccRemoteError, "a call cannot finish: ", job.describe(peer()),
        " has left, and a kernel of rank ", job.rank(), " waits for it");
  Error loss = line.failure();
  return makeError(loss.code, "a call cannot finish: ", loss.message);
}

} // namespace ccc::proxy
