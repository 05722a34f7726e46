#include "runtime/network/verbs/Queues.h"

#include "runtime/base/System.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace ccc::net::verbs {
namespace {

/// The id of a write is its number, from 1.
constexpr uint64_t kReceiveId = UINT64_MAX;
constexpr uint64_t kFlushId = UINT64_MAX - 1;
constexpr uint32_t kSignalEvery = 16;
/// With its headers, this fills four of mlx5's blocks.
constexpr uint32_t kWantedInline = 220;
/// Switches route only plain writes adaptively, so the immediate for a longer
/// payload follows in a write of its own.
constexpr uint32_t kLongestJoinedWrite = 8192;
constexpr uint32_t kPacketNumbers = 1U << 24;
/// Soft-RoCE takes 7 to mean for ever.
constexpr uint8_t kRetries = 6;
constexpr uint32_t kMostUnresolvedTries = 8;

tl::unexpected<Error> cannot(std::string_view action, int number) {
  return makeError(cccSystemError, "cannot ", action, ": ",
                   describePinningErrno(number));
}

ibv_ah_attr routeTo(const PortAddress &peer, const Rail &rail,
                    Traffic traffic) {
  constexpr size_t kSubnetBytes = 8;
  ibv_ah_attr route{};
  route.dlid = peer.lid;
  route.sl = traffic.serviceLevel;
  route.port_num = rail.port;
  route.is_global =
      rail.needsGlobalRoute ||
      std::memcmp(peer.gid.data(), rail.address.gid.data(), kSubnetBytes) != 0;
  if (route.is_global) {
    std::ranges::copy(peer.gid, route.grh.dgid.raw);
    route.grh.sgid_index = rail.gidIndex;
    route.grh.hop_limit = UINT8_MAX;
    route.grh.traffic_class = traffic.trafficClass;
  }
  return route;
}

/// It writes nothing if `source` is null.
ibv_send_wr makeWrite(ibv_sge *source, const Target &target,
                      std::optional<Signal> signal) {
  ibv_send_wr request{};
  request.sg_list = source;
  request.num_sge = source ? 1 : 0;
  request.opcode = signal ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
  // The four bytes arrive in the order in which they lie.
  request.imm_data = signal ? std::bit_cast<uint32_t>(*signal) : 0;
  request.wr.rdma = {target.address, target.key};
  return request;
}

} // namespace

Result<std::unique_ptr<Queues>> Queues::create(const Rail &rail,
                                               Traffic traffic, bool flushes) {
  auto queues = std::make_unique<Queues>(rail, traffic);
  // Stray packets for an earlier pair of this number will not fit in.
  queues->firstPacket =
      Clock::now().time_since_epoch().count() % kPacketNumbers;
  Status done = queues->allocate(flushes);
  if (done)
    done = queues->open(queues->pair.get(), IBV_ACCESS_REMOTE_WRITE);
  if (done && flushes)
    done = queues->open(queues->loop.get(), IBV_ACCESS_REMOTE_READ);
  if (done)
    done = queues->postReceives(kReceiveDepth);
  if (done)
    done = rail.adapter->add(queues->alarm);
  if (!done)
    return tl::unexpected(done.error());
  // It may have gone down before there was an alarm to raise.
  if (!rail.adapter->isActive(rail.port))
    return makeError(cccSystemError, "the port is down");
  return queues;
}

Status Queues::allocate(bool flushes) {
  // One more byte takes what a flush reads.
  Result<Mapping> mapped =
      Mapping::anonymous(roundUpToPages(2 * sizeof(Mailbox) + 1));
  if (!mapped)
    return tl::unexpected(mapped.error());
  memory = std::move(*mapped);
  ibv_context *context = rail.adapter->context.get();
  ibv_pd *domain = rail.adapter->domain.get();
  keys.reset(api().regMr(domain, mailboxes(), memory.bytes().size(),
                         IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
  if (!keys)
    return cannot("register a connection's memory", errno);
  channel.reset(api().createCompChannel(context));
  if (!channel || fcntl(channel->fd, F_SETFL, O_NONBLOCK) != 0)
    return cannot("create a completion channel", errno);
  // After a failure every request completes, signalled or not.
  completions.reset(api().createCq(context,
                                   kSendDepth + kReceiveDepth + kWindow,
                                   nullptr, channel.get(), 0));
  if (!completions)
    return cannot("create a completion queue", errno);

  auto makePair = [&](Owned<ibv_qp> &made, ibv_qp_cap sizes) {
    ibv_qp_init_attr wanted{.send_cq = completions.get(),
                            .recv_cq = completions.get(),
                            .cap = sizes,
                            .qp_type = IBV_QPT_RC};
    made.reset(api().createQp(domain, &wanted));
    return made != nullptr;
  };
  // A device's limit on inline data can only be found by trying.
  longestInline = kWantedInline;
  while (!makePair(pair, {kSendDepth, kReceiveDepth, 1, 1, longestInline})) {
    if (longestInline == 0)
      return cannot("create a queue pair", errno);
    longestInline /= 2;
  }
  if (flushes && !makePair(loop, {kWindow, 1, 1, 1, 0}))
    return cannot("create a queue pair", errno);
  alarm.pair = pair.get();
  alarm.port = rail.port;
  return {};
}

Status Queues::open(ibv_qp *opened, int access) const {
  ibv_qp_attr attributes = toState(IBV_QPS_INIT);
  attributes.qp_access_flags = access;
  attributes.pkey_index = rail.partitionIndex;
  attributes.port_num = rail.port;
  if (int error = api().modifyQp(opened, &attributes,
                                 IBV_QP_STATE | IBV_QP_ACCESS_FLAGS |
                                     IBV_QP_PKEY_INDEX | IBV_QP_PORT))
    return cannot("open a queue pair", error);
  return {};
}

Introduction Queues::introduction() const {
  return {.port = rail.address,
          .pair = pair->qp_num,
          .firstPacket = firstPacket,
          .mailbox = {reinterpret_cast<uintptr_t>(&inbox()), keys->rkey}};
}

Result<bool> Queues::join(const Introduction &peer) {
  if (loop && loop->state != IBV_QPS_RTS) {
    Introduction itself = introduction();
    itself.pair = loop->qp_num;
    if (Result<bool> done = connect(loop.get(), itself); !done || !*done)
      return done;
  }
  peerInbox = peer.mailbox;
  return connect(pair.get(), peer);
}

Result<bool> Queues::connect(ibv_qp *connected, const Introduction &peer) {
  ibv_qp_attr attributes = toState(IBV_QPS_RTR);
  attributes.ah_attr = routeTo(peer.port, rail, traffic);
  attributes.path_mtu =
      static_cast<ibv_mtu>(std::min(peer.port.mtu, rail.address.mtu));
  attributes.dest_qp_num = peer.pair;
  attributes.rq_psn = peer.firstPacket % kPacketNumbers;
  attributes.max_dest_rd_atomic = 1;
  attributes.min_rnr_timer = 12; // 0.64 ms
  int error = api().modifyQp(
      connected, &attributes,
      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
          IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  // On RoCE the kernel has just asked for the next hop's MAC address.
  if (error == ETIMEDOUT && ++unresolvedTries < kMostUnresolvedTries)
    return false;
  if (error)
    return makeError(cccSystemError, "cannot reach the peer's port from GID ",
                     rail.gidIndex, ": ", describeErrno(error),
                     " (see CCC_IB_HCA and CCC_IB_GID_INDEX)");

  attributes = toState(IBV_QPS_RTS);
  attributes.sq_psn = firstPacket;
  attributes.timeout = traffic.ackTimeout;
  attributes.retry_cnt = kRetries;
  attributes.rnr_retry = 7; // For as long as the peer answers.
  attributes.max_rd_atomic = 1;
  error = api().modifyQp(connected, &attributes,
                         IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
                             IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                             IBV_QP_MAX_QP_RD_ATOMIC);
  if (error)
    return cannot("start a queue pair", error);
  return true;
}

Status Queues::mirror(const void *part, uint32_t bytes, Signal signal) {
  ibv_sge source{reinterpret_cast<uintptr_t>(part), bytes, keys->lkey};
  Target target = peerInbox;
  target.address += source.addr - reinterpret_cast<uintptr_t>(&outbox());
  ibv_send_wr request = makeWrite(bytes ? &source : nullptr, target, signal);
  if (bytes && bytes <= longestInline)
    request.send_flags = IBV_SEND_INLINE;
  return post(request);
}

Status Queues::write(ibv_sge source, const Target &target, Signal signal) {
  bool isJoined = source.length <= kLongestJoinedWrite;
  ibv_send_wr last = makeWrite(isJoined ? &source : nullptr, target, signal);
  last.send_flags = IBV_SEND_SIGNALED;
  if (isJoined)
    return post(last);
  ibv_send_wr first = makeWrite(&source, target, std::nullopt);
  first.next = &last;
  return post(first);
}

Status Queues::notify(std::optional<Signal> signal) {
  ibv_send_wr request = makeWrite(nullptr, peerInbox, signal);
  request.send_flags = IBV_SEND_SIGNALED;
  return post(request);
}

Status Queues::post(ibv_send_wr &first) {
  for (ibv_send_wr *request = &first; request; request = request->next) {
    request->wr_id = ++issued;
    // Only a completion frees the queue's entries, and all before it.
    if (issued - lastSignalled >= kSignalEvery)
      request->send_flags |= IBV_SEND_SIGNALED;
    if (request->send_flags & IBV_SEND_SIGNALED)
      lastSignalled = issued;
  }
  ibv_send_wr *refused = nullptr;
  if (int error = ibv_post_send(pair.get(), &first, &refused))
    return cannot("post a write", error);
  return {};
}

Status Queues::flush(const Target &byte) {
  ibv_sge sink{reinterpret_cast<uintptr_t>(mailboxes() + 2), 1, keys->lkey};
  ibv_send_wr request{.wr_id = kFlushId,
                      .sg_list = &sink,
                      .num_sge = 1,
                      .opcode = IBV_WR_RDMA_READ,
                      .send_flags = IBV_SEND_SIGNALED};
  request.wr.rdma = {byte.address, byte.key};
  ibv_send_wr *refused = nullptr;
  if (int error = ibv_post_send(loop.get(), &request, &refused))
    return cannot("post a flush", error);
  return {};
}

Status Queues::postReceives(size_t count) {
  ibv_recv_wr request{.wr_id = kReceiveId};
  ibv_recv_wr *refused = nullptr;
  for (; count > 0; --count)
    if (int error = ibv_post_recv(pair.get(), &request, &refused))
      return cannot("post a receive", error);
  return {};
}

Status Queues::poll(Harvest &harvest) {
  // Read first, so that what came before the event is not lost.
  int event = alarm.event.load(std::memory_order_relaxed);
  std::array<ibv_wc, kBatch> batch;
  int count = ibv_poll_cq(completions.get(), kBatch, batch.data());
  harvest.count = 0;
  harvest.isPartial = count == kBatch;
  if (count < 0)
    return makeError(cccSystemError, "cannot poll for completions");
  for (const ibv_wc &completion : std::span(batch.data(), count)) {
    if (completion.status != IBV_WC_SUCCESS)
      return tl::unexpected(explain(completion));
    if (completion.wr_id == kFlushId)
      ++flushes;
    else if (completion.wr_id != kReceiveId)
      retired = completion.wr_id;
    else if (completion.opcode != IBV_WC_RECV_RDMA_WITH_IMM)
      return makeError(cccRemoteError, "the peer sent what is not a write");
    else
      harvest.arrivals[harvest.count++] = {
          std::bit_cast<Signal>(completion.imm_data), completion.byte_len};
  }
  if (event != Alarm::kQuiet && !harvest.isPartial)
    return tl::unexpected(explain({.status = IBV_WC_WR_FLUSH_ERR}));
  return postReceives(harvest.count);
}

Error Queues::explain(const ibv_wc &completion) const {
  int event = alarm.event.load(std::memory_order_relaxed);
  if (event == IBV_EVENT_PORT_ERR || !rail.adapter->isActive(rail.port))
    return {cccSystemError, "the port went down"};
  if (event != Alarm::kQuiet && completion.status == IBV_WC_WR_FLUSH_ERR)
    return {cccSystemError,
            api().eventTypeStr(static_cast<ibv_event_type>(event))};
  const char *work = completion.wr_id == kReceiveId ? "receive"
                     : completion.wr_id == kFlushId ? "flush"
                                                    : "write";
  bool isSilence = completion.status == IBV_WC_RETRY_EXC_ERR;
  return {isSilence ? cccRemoteError : cccSystemError,
          concat("a ", work, " failed: ", api().wcStatusStr(completion.status),
                 " (status ", static_cast<int>(completion.status),
                 ", vendor error ", completion.vendor_err, ')',
                 isSilence ? ": the peer is gone or cannot be reached" : "")};
}

int Queues::arm() {
  ibv_cq *queue = nullptr;
  void *context = nullptr;
  while (api().getCqEvent(channel.get(), &queue, &context) == 0)
    api().ackCqEvents(queue, 1);
  return ibv_req_notify_cq(completions.get(), 0) == 0 ? channel->fd : -1;
}

} // namespace ccc::net::verbs
