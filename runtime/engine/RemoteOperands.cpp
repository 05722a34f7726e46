#include "runtime/engine/RemoteOperands.h"

#include "runtime/network/NetLink.h"

#include <algorithm>
#include <utility>

namespace ccc {

void RemoteOperands::prepare() {
  waiting.resize(plan.sendLimits.size());
  inTransit.reserve(plan.remoteOperands.size());
  for (const BoundRow &row : plan.rows)
    if (buffers.size() < row.remotes.count)
      buffers.resize(row.remotes.count);
}

void RemoteOperands::watch(net::NetLink &link) {
  if (link.isInTransit() && !std::exchange(link.watched, true))
    inTransit.push_back(&link);
}

Outcome RemoteOperands::receive(const BoundRow &row, const Message &message,
                                std::byte *landing, Stamp &own,
                                Mismatch &mismatch) {
  bool ready = true;
  for (const RemoteOperand &operand : receivesOf(row)) {
    net::NetLink &link = *operand.link;
    const net::Envelope *envelope = link.peek(operand.ahead);
    if (envelope && (!envelope->header.equalsButForOffer(message.header) ||
                     envelope->bytes != message.bytes)) [[unlikely]] {
      bool sameHeader = envelope->header.equalsButForOffer(message.header);
      mismatch = {link.line().peer(), envelope->header.stamp,
                  message.header.stamp,
                  sameHeader ? envelope->bytes : envelope->header.blockBytes,
                  sameHeader ? message.bytes : message.header.blockBytes};
      return Outcome::Mismatch;
    }
    if (envelope)
      own.call = std::min(own.call, envelope->header.stamp.call);
    bool accepted =
        envelope && (link.isAccepted(operand.ahead) ||
                     ((!landing || recall({landing, message.bytes})) &&
                      link.accept(landing)));
    ready &= accepted && link.isWhole(operand.ahead);
    watch(link);
  }
  return ready ? Outcome::Ran : Outcome::NotReady;
}

bool RemoteOperands::recall(std::span<const std::byte> memory) {
  return !plan.recallsLoans ||
         std::ranges::all_of(inTransit, [&](net::NetLink *link) {
           return link->recall(memory);
         });
}

bool RemoteOperands::canSend(const BoundRow &row,
                             const Message &message) const {
  std::span<const RemoteOperand> sends = sendsOf(row);
  if (sends.empty())
    return true;
  bool takesBuffers = row.lent == kNone && message.bytes > 0;
  return waiting[row.account] + sends.size() <= plan.sendLimits[row.account] &&
         (!takesBuffers || plan.pool->available() >= sends.size()) &&
         std::ranges::all_of(sends, [](const RemoteOperand &operand) {
           return operand.link->hasRoom(operand.ahead);
         });
}

void RemoteOperands::open(const BoundRow &row, const Message &message,
                          std::byte **addresses) {
  for (const RemoteOperand &operand : receivesOf(row))
    addresses[operand.position] = operand.link->payload(operand.ahead);
  if (row.lent != kNone)
    return;
  for (size_t i = 0; const RemoteOperand &operand : sendsOf(row)) {
    buffers[i] = message.bytes > 0 ? plan.pool->take() : net::Payload{};
    addresses[operand.position] = buffers[i++].data;
  }
}

void RemoteOperands::close(const BoundRow &row, const Message &message,
                           std::byte *result) {
  net::Envelope envelope{message.header, message.bytes};
  for (size_t i = 0; const RemoteOperand &operand : sendsOf(row)) {
    if (row.lent != kNone)
      operand.link->lend(envelope, result, waiting[row.account]);
    else
      operand.link->send(envelope, buffers[i++], waiting[row.account]);
    operand.link->sendSite = operand.site;
    watch(*operand.link);
  }
  for (const RemoteOperand &operand : receivesOf(row))
    operand.link->release();
}

bool RemoteOperands::advance() {
  bool gotOn = false;
  std::erase_if(inTransit, [&](net::NetLink *link) {
    gotOn |= link->advance();
    link->watched = link->isInTransit();
    return !link->watched;
  });
  return gotOn;
}

void RemoteOperands::addObstacles(const BoundRow &row,
                                  std::vector<Obstacle> &out) const {
  for (const RemoteOperand &operand : receivesOf(row))
    if (const net::Line &line = operand.link->line();
        operand.link->isReceiving())
      out.push_back({line.peer(), Direction::Receive, operand.site, &line});
}

void RemoteOperands::addUnsent(std::vector<Obstacle> &out) const {
  for (const net::NetLink *link : inTransit)
    if (const net::Line &line = link->line(); link->isSending())
      out.push_back({line.peer(), Direction::Send, link->sendSite, &line});
}

void RemoteOperands::abandon() {
  for (net::NetLink *link : inTransit)
    link->abandon();
  inTransit.clear();
}

} // namespace ccc
