#include "runtime/simulator/Player.h"

#include <algorithm>
#include <deque>
#include <queue>

namespace ccc::simulator {
namespace {

struct LinkState {
  /// When each slot's message arrives or, if it has none, when the sender
  /// learns that.
  std::vector<double> slots;
  uint64_t sent = 0, received = 0;

  double &slot(uint64_t message) { return slots[message % slots.size()]; }
};

struct LaneState {
  uint64_t tile = 0;
  uint32_t step = 0;
  /// For each row of the step; empty until its waits hold.
  std::vector<bool> done;
  uint32_t firstUndone = 0;
};

/// A row, by its lane and its position in that lane's step.
struct Turn {
  uint32_t lane = 0, position = 0;
};

struct WorkerState {
  std::optional<Turn> running;
  bool isQueued = false;
  uint32_t nextLane = 0;
};

struct HostState {
  uint32_t freeThreads = 0;
  std::deque<uint32_t> queue;
};

struct Event {
  double time = 0;
  /// A row's end comes before what it makes ready at the same time.
  bool isWakeUp = false;
  uint32_t worker = 0;

  auto operator<=>(const Event &) const = default;
};

class Player {
public:
  Player(const Script &script, const model::Target &target,
         const Staging &staging)
      : script(script), target(target), staging(staging),
        prices(target.costs, staging.protocol, 0, 0),
        links(script.links.size()), lanes(script.lanes.size()),
        workers(script.workers.size()),
        freeAt(target.map.capacities().size(), -INFINITY), busy(freeAt.size()),
        proxyFreeAt(target.map.ranks()) {
    for (size_t i = 0; i < links.size(); ++i)
      links[i].slots.resize(size_t{staging.slots} *
                            std::max(script.links[i].copies, 1U));
    for (size_t i = 0; i < lanes.size(); ++i)
      lanes[i].tile = script.lanes[i].steps.count == 0 ? staging.tiles : 0;
    if (target.crowding() > 1)
      for (uint32_t threads : target.map.cluster().threadsOf)
        hosts.push_back({threads});
  }

  std::optional<Performance> run() {
    for (uint32_t worker = 0; worker < workers.size(); ++worker)
      wake(worker, 0);
    double end = 0;
    while (!events.empty()) {
      Event event = events.top();
      events.pop();
      now = event.time;
      if (event.isWakeUp) {
        askForThread(event.worker);
        continue;
      }
      end = now;
      finishRow(event.worker);
      if (std::optional<Turn> turn = findReady(event.worker))
        start(event.worker, *turn, 0);
      else
        giveUpThread(event.worker);
    }
    if (!std::ranges::all_of(lanes, [&](const LaneState &lane) {
          return lane.tile == staging.tiles;
        }))
      return std::nullopt;
    return Performance{end, std::move(busy), std::move(spans)};
  }

private:
  void wake(uint32_t worker, double time) { events.push({time, true, worker}); }

  HostState &hostOf(uint32_t worker) {
    const topo::ClusterMap &map = target.map;
    return hosts
        [map.cluster().nodes[map.nodeOf(script.workers[worker].rank)].host];
  }

  void askForThread(uint32_t worker) {
    WorkerState &state = workers[worker];
    if (state.running || state.isQueued)
      return;
    std::optional<Turn> turn = findReady(worker);
    if (!turn)
      return;
    if (hosts.empty())
      return start(worker, *turn, 0);
    HostState &host = hostOf(worker);
    if (host.freeThreads == 0) {
      state.isQueued = true;
      return host.queue.push_back(worker);
    }
    --host.freeThreads;
    start(worker, *turn, target.costs.yield);
  }

  void giveUpThread(uint32_t worker) {
    if (hosts.empty())
      return;
    HostState &host = hostOf(worker);
    ++host.freeThreads;
    if (host.queue.empty())
      return;
    uint32_t next = host.queue.front();
    host.queue.pop_front();
    workers[next].isQueued = false;
    askForThread(next);
  }

  const Step &stepOf(uint32_t lane) const {
    return script.steps[script.lanes[lane].steps.first + lanes[lane].step];
  }

  bool holds(const Wait &wait, uint64_t tile) const {
    if (wait.previousTile && tile == 0)
      return true;
    const LaneState &other = lanes[wait.lane];
    return other.tile == staging.tiles ||
           std::pair(other.tile, other.step) >=
               std::pair(tile - wait.previousTile, wait.steps);
  }

  bool isReady(const Script::Row &row, const LaneState &lane) {
    auto hasArrived = [&](Script::Use use) {
      LinkState &link = links[use.link];
      uint64_t message = link.received + use.ahead;
      return message < link.sent && link.slot(message) <= now;
    };
    auto hasRoom = [&](Script::Use use) {
      LinkState &link = links[use.link];
      uint64_t message = link.sent + use.ahead;
      return message - link.received < link.slots.size() &&
             link.slot(message) <= now;
    };
    return std::ranges::all_of(row.receives.of(script.uses), hasArrived) &&
           std::ranges::all_of(row.sends.of(script.uses), hasRoom) &&
           std::ranges::all_of(row.after.of(script.after), [&](uint32_t other) {
             return lane.done[other];
           });
  }

  std::optional<Turn> findReadyIn(uint32_t index) {
    LaneState &lane = lanes[index];
    if (lane.tile == staging.tiles)
      return std::nullopt;
    const Step &step = stepOf(index);
    if (lane.done.empty()) {
      for (const Wait &wait : step.waits.of(script.waits))
        if (!holds(wait, lane.tile))
          return std::nullopt;
      lane.done.resize(step.rows.count);
    }
    for (uint32_t i = lane.firstUndone; i < step.rows.count; ++i)
      if (!lane.done[i] && isReady(script.rows[step.rows.first + i], lane))
        return Turn{index, i};
    return std::nullopt;
  }

  std::optional<Turn> findReady(uint32_t worker) {
    Range own = script.workers[worker].lanes;
    for (uint32_t i = 0; i < own.count; ++i)
      if (auto turn = findReadyIn(own.first +
                                  (workers[worker].nextLane + i) % own.count))
        return turn;
    return std::nullopt;
  }

  /// Returns when the last wire has carried it.
  double book(const Script::Link &link, double bytes, double from) {
    double until = from;
    for (uint32_t resource : link.route.of(script.resources)) {
      double seconds = bytes * prices.link(link.reach).inflation /
                       target.map.capacities()[resource];
      busy[resource] += seconds;
      double saved =
          link.reach == model::kBetween
              ? staging.burstBytes / target.map.capacities()[resource]
              : 0;
      freeAt[resource] = std::max(freeAt[resource], from - saved) + seconds;
      until = std::max(until, freeAt[resource]);
    }
    return until;
  }

  /// Through the proxies, if there are any, and the network.
  double cross(const Script::Link &link, double bytes, double from) {
    auto relay = [&](uint32_t worker, double time) {
      double seconds =
          target.costs.proxyMessage + bytes * target.costs.proxyByte;
      double &free = proxyFreeAt[script.workers[worker].rank];
      return seconds == 0 ? time : free = std::max(free, time) + seconds;
    };
    double posted = relay(link.sender, from);
    return std::max(book(link, bytes, posted), relay(link.receiver, from));
  }

  void start(uint32_t worker, Turn turn, double delay) {
    const Step &step = stepOf(turn.lane);
    const Script::Row &row = script.rows[step.rows.first + turn.position];
    double slice = staging.sliceBytes[step.slice], bytes = slice * row.width;
    double end = now + delay + row.overhead + slice * row.copying;
    // Within a node, the row's own stores cross the wires.
    for (Script::Use use : row.sends.of(script.uses))
      if (const Script::Link &link = script.links[use.link];
          link.reach == model::kWithin)
        end = std::max(end, book(link, bytes, now + delay));
    Span *span = nullptr;
    if (staging.keepsSpans && script.lanes[turn.lane].channel == 0)
      span = &spans.emplace_back(
          Span{script.workers[worker].rank, row.inPlan, now + delay, end});
    for (Script::Use use : row.sends.of(script.uses)) {
      const Script::Link &link = script.links[use.link];
      double arrival =
          prices.link(link.reach).latency +
          (link.reach == model::kWithin ? end : cross(link, bytes, end));
      links[use.link].slot(links[use.link].sent++) = arrival;
      wake(link.receiver, arrival);
      if (span)
        span->arrivals.push_back(arrival);
    }
    for (Script::Use use : row.receives.of(script.uses)) {
      const Script::Link &link = script.links[use.link];
      double credited = end + prices.link(link.reach).latency;
      links[use.link].slot(links[use.link].received++) = credited;
      wake(link.sender, credited);
    }
    workers[worker].running = turn;
    events.push({end, false, worker});
  }

  void finishRow(uint32_t worker) {
    auto [index, position] = *std::exchange(workers[worker].running, {});
    LaneState &lane = lanes[index];
    lane.done[position] = true;
    while (lane.firstUndone < lane.done.size() && lane.done[lane.firstUndone])
      ++lane.firstUndone;
    workers[worker].nextLane = index - script.workers[worker].lanes.first;
    if (lane.firstUndone < lane.done.size())
      return;
    lane.done.clear();
    lane.firstUndone = 0;
    if (++lane.step == script.lanes[index].steps.count) {
      lane.step = 0;
      ++lane.tile;
      // Lanes take turns, a tile at a time.
      ++workers[worker].nextLane;
    }
    for (uint32_t other : script.lanes[index].waiters)
      wake(other, now);
  }

  const Script &script;
  const model::Target &target;
  const Staging &staging;
  model::Prices prices;
  std::vector<LinkState> links;
  std::vector<LaneState> lanes;
  std::vector<WorkerState> workers;
  /// Empty if every rank has a thread.
  std::vector<HostState> hosts;
  /// These two are for each resource.
  std::vector<double> freeAt, busy;
  /// For each rank.
  std::vector<double> proxyFreeAt;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events;
  double now = 0;
  std::vector<Span> spans;
};

} // namespace

std::optional<Performance> play(const Script &script,
                                const model::Target &target,
                                const Staging &staging) {
  return Player(script, target, staging).run();
}

} // namespace ccc::simulator
