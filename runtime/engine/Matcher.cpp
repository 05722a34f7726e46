#include "runtime/engine/Matcher.h"

#include "runtime/engine/TaggedLink.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ccc {

/// This rank itself is one too, without a link.
struct Matcher::Peer {
  uint32_t rank = 0;
  TaggedLink link;
  /// A send passes through these in order. A short one skips the middle two.
  Fifo<TaggedMessage> unannounced, offered, granted, leaving;
  /// And a receive that has matched an offer through these.
  Fifo<TaggedMessage> toGrant, arriving;
  uint64_t offersMade = 0, offersHeard = 0;
  uint64_t credits = kKeptMessages, creditsOwed = 0;
  /// The unfinished messages whose `actualPeer` it is.
  size_t messages = 0;
  bool isBusy = false;
};

bool Matcher::Arrival::fits(const TaggedMessage &receive) const {
  return (receive.peer == peer || receive.peer == TaggedMessage::kAny) &&
         (receive.tag == tag || receive.tag == TaggedMessage::kAny);
}

Matcher::Matcher(const Job &job, LinkTable &links) : job(job), links(links) {}
Matcher::~Matcher() = default;

Status Matcher::connect(uint32_t rank) {
  if (peers[rank])
    return {};
  auto peer = std::make_unique<Peer>();
  peer->rank = rank;
  Status status =
      rank == job.rank() ? Status() : peer->link.connect(links, rank);
  return status.map([&] { peers[rank] = std::move(peer); });
}

Status Matcher::connect(std::span<const TaggedMessage> messages) {
  peers.resize(job.ranks());
  busy.reserve(job.ranks());
  Status status;
  for (const TaggedMessage &message : messages) {
    if (status && message.peer != TaggedMessage::kAny)
      status = connect(message.peer);
    else if (!std::exchange(areAllConnected, true))
      for (uint32_t rank = 0; status && rank < job.ranks(); ++rank)
        status = connect(rank);
  }
  return status;
}

void Matcher::wake(Peer &peer) {
  if (peer.rank != job.rank() && !std::exchange(peer.isBusy, true))
    busy.push_back(&peer);
}

void Matcher::post(std::span<TaggedMessage> messages, size_t &unfinished) {
  for (TaggedMessage &message : messages) {
    message.unfinished = &unfinished;
    message.actualPeer = message.peer;
    message.actualTag = message.tag;
    message.actualBytes = message.bytes;
    message.moved = 0;
    ++unfinished;
    ++posted;
    if (message.peer != TaggedMessage::kAny) {
      ++peers[message.peer]->messages;
      wake(*peers[message.peer]);
    } else if (openReceives++ == 0) {
      for (const auto &peer : peers)
        wake(*peer);
    }
    if (message.direction == Direction::Send)
      postSend(message);
    else
      postReceive(message);
  }
}

void Matcher::postSend(TaggedMessage &send) {
  Peer &peer = *peers[send.peer];
  if (peer.rank != job.rank())
    return peer.unannounced.push(send);
  bool isShort = send.bytes <= kShortBytes && peer.credits > 0;
  peer.credits -= isShort;
  arrive({peer.rank, send.tag, static_cast<uint8_t>(send.type), send.bytes,
          std::nullopt, isShort ? nullptr : &send},
         send.data);
  if (isShort)
    finish(send);
}

void Matcher::postReceive(TaggedMessage &receive) {
  auto kept = std::ranges::find_if(
      unexpected, [&](const Arrival &each) { return each.fits(receive); });
  if (kept == unexpected.end())
    return unmatched.push(receive);
  match(receive, *kept, kept->payload.data());
  std::list<Unexpected> &nodes = spare[kept->isWhole()];
  nodes.splice(nodes.begin(), unexpected, kept);
}

void Matcher::arrive(const Arrival &arrival, const std::byte *payload) {
  if (TaggedMessage *receive = unmatched.take(
          [&](const TaggedMessage &each) { return arrival.fits(each); }))
    return match(*receive, arrival, payload);
  std::list<Unexpected> &nodes = spare[arrival.isWhole()];
  if (nodes.empty())
    nodes.emplace_back();
  static_cast<Arrival &>(nodes.front()) = arrival;
  if (arrival.isWhole())
    nodes.front().payload.assign(payload, payload + arrival.bytes);
  unexpected.splice(unexpected.end(), nodes, nodes.begin());
}

void Matcher::match(TaggedMessage &receive, const Arrival &arrival,
                    const std::byte *payload) {
  auto type = static_cast<uint8_t>(receive.type);
  if (arrival.bytes > receive.bytes || arrival.type != type) {
    misfit = misfit.value_or(Misfit{arrival.peer, arrival.tag, arrival.bytes,
                                    receive.bytes, arrival.type, type});
    return;
  }
  Peer &peer = *peers[arrival.peer];
  if (receive.peer == TaggedMessage::kAny) {
    --openReceives;
    ++peer.messages;
  }
  receive.actualPeer = arrival.peer;
  receive.actualTag = arrival.tag;
  receive.actualBytes = arrival.bytes;
  if (arrival.offer) {
    receive.number = *arrival.offer;
    return peer.toGrant.push(receive);
  }
  if (arrival.bytes != 0)
    std::memmove(receive.data,
                 arrival.ownSend ? arrival.ownSend->data : payload,
                 arrival.bytes);
  if (arrival.ownSend)
    finish(*arrival.ownSend);
  else
    ++(peer.rank == job.rank() ? peer.credits : peer.creditsOwed);
  finish(receive);
}

void Matcher::finish(TaggedMessage &message) {
  if (message.report)
    *message.report = {static_cast<int>(message.actualPeer),
                       static_cast<int>(message.actualTag),
                       message.actualBytes / traitsOf(message.type).bytes};
  --peers[message.actualPeer]->messages;
  --posted;
  --*std::exchange(message.unfinished, nullptr);
}

bool Matcher::takeNext(Peer &peer) {
  std::optional<Note> note = peer.link.peek();
  if (!note)
    return false;
  const TaggedMessage *receive =
      note->kind == Note::kPiece ? peer.arriving.front() : nullptr;
  uint64_t room = receive ? receive->actualBytes - receive->moved : kShortBytes;
  // No rank that keeps to the protocol sends this.
  if (note->payloadBytes() > std::min(room, links.capacity(Protocol::Simple)) ||
      (note->kind == Note::kPiece && !receive)) {
    misfit = {peer.rank, note->tag, note->value, room, kNone, kNone};
    return false;
  }
  std::optional<const std::byte *> payload = peer.link.fetch(
      *note, receive ? receive->data + receive->moved : nullptr);
  if (!payload)
    return false;
  take(peer, *note, *payload);
  peer.link.release(*note);
  return true;
}

void Matcher::take(Peer &peer, const Note &note, const std::byte *payload) {
  switch (note.kind) {
  case Note::kWhole:
    return arrive({peer.rank, note.tag, note.type, note.value}, payload);
  case Note::kOffer:
    return arrive(
        {peer.rank, note.tag, note.type, note.value, peer.offersHeard++},
        payload);
  case Note::kGrant:
    if (TaggedMessage *send = peer.offered.take([&](const TaggedMessage &each) {
          return each.number == note.value;
        }))
      peer.granted.push(*send);
    return;
  case Note::kPiece: {
    TaggedMessage &receive = *peer.arriving.front();
    if (std::byte *to = receive.data + receive.moved; to != payload)
      std::copy_n(payload, note.value, to);
    receive.moved += note.value;
    if (receive.moved == receive.actualBytes)
      finish(peer.arriving.pop());
    return;
  }
  case Note::kCredit:
    peer.credits += note.value;
    return;
  }
}

/// Pieces come last, so that a long message delays no other.
bool Matcher::sendNext(Peer &peer) {
  if (peer.creditsOwed >= kKeptMessages / 4) {
    peer.link.send({Note::kCredit, std::exchange(peer.creditsOwed, 0)});
  } else if (!peer.toGrant.empty()) {
    peer.link.send({Note::kGrant, peer.toGrant.front()->number});
    peer.arriving.push(peer.toGrant.pop());
  } else if (!peer.unannounced.empty()) {
    TaggedMessage &send = peer.unannounced.pop();
    bool isShort = send.bytes <= kShortBytes && peer.credits > 0;
    peer.credits -= isShort;
    uint64_t message =
        peer.link.send({isShort ? Note::kWhole : Note::kOffer, send.bytes,
                        send.tag, static_cast<uint8_t>(send.type)},
                       send.data);
    send.number = isShort ? message : peer.offersMade++;
    (isShort ? peer.leaving : peer.offered).push(send);
  } else if (TaggedMessage *send = peer.granted.front()) {
    uint64_t bytes =
        std::min(send->bytes - send->moved, links.capacity(Protocol::Simple));
    send->number =
        peer.link.send({Note::kPiece, bytes}, send->data + send->moved);
    send->moved += bytes;
    if (send->moved == send->bytes)
      peer.leaving.push(peer.granted.pop());
  } else {
    return false;
  }
  return true;
}

bool Matcher::advance(Peer &peer) {
  // The bound lets peers take turns, and the caller notice an abort.
  constexpr int kMostMessages = 32;
  bool ran = peer.link.advance();
  for (int i = 0; i < kMostMessages && !misfit && takeNext(peer); ++i)
    ran = true;
  for (int i = 0; i < kMostMessages && peer.link.hasRoom() && sendNext(peer);
       ++i)
    ran = true;
  for (;
       !peer.leaving.empty() && peer.link.hasSent(peer.leaving.front()->number);
       ran = true)
    finish(peer.leaving.pop());
  return ran;
}

Progress Matcher::advance() {
  bool ran = false;
  for (Peer *peer : busy)
    ran |= advance(*peer);
  std::erase_if(busy, [&](Peer *peer) {
    peer->isBusy = openReceives || peer->messages || peer->link.isFetching();
    if (!peer->isBusy)
      peer->link.rest();
    return !peer->isBusy;
  });
  if (misfit)
    return Progress::Mismatch;
  return ran ? Progress::Advanced : Progress::Blocked;
}

void Matcher::addObstacles(std::span<const TaggedMessage> messages,
                           std::vector<Obstacle> &out) const {
  auto add = [&](uint32_t rank, Direction direction) {
    if (rank != job.rank() && !std::ranges::count(out, rank, &Obstacle::peer))
      out.push_back({rank, direction, 0, peers[rank]->link.line()});
  };
  // Any rank that is still there may yet send.
  auto areAllGone = [&] {
    return std::ranges::all_of(peers, [&](const auto &peer) {
      return peer->rank == job.rank() || job.hasLeft(peer->rank);
    });
  };
  for (const TaggedMessage &message : messages) {
    if (!message.unfinished)
      continue;
    if (message.actualPeer != TaggedMessage::kAny)
      add(message.actualPeer, message.direction);
    else if (areAllGone())
      add((job.rank() + 1) % job.ranks(), message.direction);
  }
}

void Matcher::abandon() {
  for (Peer *peer : busy)
    peer->link.abandon();
  // The peers stay, since the network counts in them. Nothing is posted again.
  busy.clear();
  unmatched = {};
  unexpected.clear();
  posted = 0;
  misfit.reset();
}

} // namespace ccc
