#include "runtime/gpu/proxy/Proxy.h"

#include "runtime/base/Log.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/gpu/proxy/Ring.h"

#include <sched.h>

#include <algorithm>
#include <new>

namespace ccc::proxy {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

/// How long it goes on looking after something has happened: with a core of its
/// own, and without.
constexpr nanoseconds kSpin = 1ms, kPoliteSpin = 50us;
/// Between those, a nap adds at most an eighth to the wait.
constexpr nanoseconds kShortestNap = 20us, kLongestNap = 1ms;
constexpr int kNapDivisor = 8;
constexpr nanoseconds kCheckPeriod = 50ms;
/// Looking for orders that have ended is not worth it for fewer.
constexpr size_t kFewOrders = 16;

bool isDrained(const Routes &routes) {
  return std::ranges::all_of(routes.routes, &Ring::isDrained, &Route::ring);
}

/// False until the kernel has told them.
bool learnLengths(Orders &orders, Call &call) {
  std::atomic_ref isWritten(call.notice.back());
  // Acquire: pairs with the kernel's release, after the lengths.
  if (isWritten.load(std::memory_order_acquire) == 0)
    return false;
  for (uint32_t entry = 0; entry < call.blocks.count; ++entry) {
    Geometry geometry(call.routes->grid, call.notice[entry]);
    orders.blocks[call.blocks.first + entry] = geometry;
    call.tiles = std::max(call.tiles, geometry.tileCount());
  }
  // Relaxed: the kernel writes here again only after this call, which cannot
  // end without a message or a credit that the proxy releases.
  isWritten.store(0, std::memory_order_relaxed);
  return true;
}

} // namespace

Proxy::Proxy(const Setting &setting, Inbox &inbox, nanoseconds timeout)
    : setting(setting), inbox(inbox), timeout(timeout),
      outOfMemory{cccSystemError,
                  concat(setting.job.describe(setting.job.rank()),
                         " ran out of memory in its proxy")} {}

void Proxy::run() noexcept {
  try {
    if (Status status = serve(); !status)
      setting.job.fail(status.error());
  } catch (const std::bad_alloc &) {
    try {
      setting.job.fail(outOfMemory);
    } catch (const std::bad_alloc &) {
      writeLogLine(outOfMemory.message);
    }
  }
  inbox.close();
}

Status Proxy::serve() {
  nanoseconds spin = setting.job.oversubscribed() ? kPoliteSpin : kSpin;
  while (!news.isClosed && !setting.job.failed()) {
    bool hadNews = inbox.hasNews();
    Result<bool> moved =
        (hadNews ? collect() : Status()).and_then([&] { return advance(); });
    if (!moved)
      return tl::unexpected(moved.error());
    if (flushed != news.flushes && !findDebtor())
      inbox.noteFlushed(flushed = news.flushes);

    Clock::time_point now = Clock::now();
    if (hadNews || *moved)
      lastEvent = now;
    if (Status status = checkWaits(now); !status)
      return status;
    if (now - lastEvent > spin)
      sleep(now - lastEvent);
    else if (now != lastEvent)
      sched_yield();
  }
  net::windDownAll(relays, timeout);
  return {};
}

Status Proxy::collect() {
  if (busy.empty() || started.size() >= 2 * survivors + kFewOrders)
    recycle();
  Inbox::Batch fresh;
  news = inbox.collect(fresh);
  if (news.lostOrders)
    return tl::unexpected(outOfMemory);
  for (Orders &orders : fresh)
    for (const Call &call : orders.calls)
      if (!call.routes->sharesPayloads)
        start(orders, call);
  waiting.splice(waiting.end(), fresh);
  return {};
}

void Proxy::recycle() {
  Inbox::Batch ended;
  for (auto next = started.begin(); next != started.end();)
    if (auto each = next++; each->sendsLeft == 0 && each->receivesLeft == 0)
      ended.splice(ended.begin(), started, each);
  inbox.recycle(ended);
  survivors = started.size();
}

void Proxy::start(Orders &orders, const Call &call) {
  for (const Route &route : call.routes->routes) {
    const LinkEnd &end = route.link->end;
    Relay &relay =
        relays.try_emplace({end.peer, route.channel, end.port}, setting, route)
            .first->second;
    bool wasIdle = relay.isIdle();
    relay.add(orders, call, route);
    if (wasIdle && !relay.isIdle())
      busy.push_back(&relay);
  }
  // So that no later call allocates, however the relays' work overlaps.
  if (busy.capacity() < relays.size() || events.capacity() <= relays.size()) {
    busy.reserve(2 * relays.size());
    events.reserve(2 * relays.size() + 1);
  }
}

bool Proxy::startCollectives() {
  bool any = false;
  while (!waiting.empty()) {
    Orders &orders = waiting.front();
    for (; nextCall < orders.calls.size(); ++nextCall) {
      Call &call = orders.calls[nextCall];
      if (!call.routes->sharesPayloads)
        continue;
      if (tenant && tenant != call.routes && !isDrained(*tenant))
        return any;
      if (!call.notice.empty() && !learnLengths(orders, call))
        return any;
      tenant = call.routes;
      start(orders, call);
      any = true;
    }
    nextCall = 0;
    started.splice(started.end(), waiting, waiting.begin());
  }
  return any;
}

Result<bool> Proxy::advance() {
  bool any = startCollectives();
  for (Relay *relay : busy) {
    Result<bool> moved = relay->advance();
    if (!moved)
      return moved;
    any |= *moved;
  }
  std::erase_if(busy, [](const Relay *relay) { return relay->isIdle(); });
  return any;
}

const Relay *Proxy::findDebtor() const {
  auto found = std::ranges::find_if(busy, &Relay::owesSends);
  return found == busy.end() ? nullptr : *found;
}

Status Proxy::checkWaits(Clock::time_point now) {
  if (now - lastCheck < kCheckPeriod)
    return {};
  lastCheck = now;
  for (Relay *relay : busy)
    if (Status status = relay->checkPeer(now); !status)
      return status;
  if (flushed == news.flushes || now - lastEvent <= timeout)
    return {};
  const Relay *debtor = findDebtor();
  if (!debtor)
    return {};
  Job &job = setting.job;
  return makeError(cccTimeout, job.describe(job.rank()), " timed out after ",
                   formatSeconds(timeout),
                   " while leaving: ", job.describe(debtor->peer()),
                   " has not received what its GPU sent");
}

void Proxy::sleep(nanoseconds waited) {
  events.assign(1, {inbox.descriptor(), POLLIN, 0});
  bool mustPoll = !waiting.empty();
  for (Relay *relay : busy) {
    Relay::Wait wait = relay->awaited();
    events.push_back(wait.event);
    mustPoll |= wait.mustPoll;
  }
  timespec limit = toTimespec(
      mustPoll ? std::clamp(waited / kNapDivisor, kShortestNap, kLongestNap)
               : kCheckPeriod);
  if (!inbox.beginSleep())
    return;
  ppoll(events.data(), events.size(),
        mustPoll || !busy.empty() ? &limit : nullptr, nullptr);
  inbox.endSleep();
}

} // namespace ccc::proxy
