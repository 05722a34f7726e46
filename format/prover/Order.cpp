#include "format/prover/Order.h"

#include "format/Limits.h"
#include "format/prover/Deadlock.h"
#include "format/prover/Pool.h"

#include <algorithm>
#include <utility>

namespace ccc::prover {
namespace {

struct LaneState;

/// A row of a step that has started. Until it is ready it is parked on the
/// first thing that it lacks, so a wide step is never scanned twice.
struct Task {
  LaneState *lane = nullptr;
  uint32_t row = 0;
  /// How many of its needs are met: `after`, then sources, then destinations.
  uint32_t met = 0;
  bool done = false;
  /// The next task in the list that this one is in.
  Task *next = nullptr;
  Task *followers = nullptr;
};

struct LaneState {
  uint32_t rank = 0;
  uint32_t index = 0;
  uint32_t step = 0;
  uint32_t slice = 0;
  uint32_t rowsLeft = 0;
  /// The entry of Plan::waits that it is stopped at.
  uint32_t wait = kNone;
  std::vector<Task> tasks;
  std::vector<LaneState *> waiters;
  Pool pool;
  bool waitsForPool = false;
};

/// Counts messages. A task claims its messages and slots one by one, and takes
/// them all when it runs.
struct Fifo {
  uint32_t slotsClaimed = 0, sent = 0;
  uint32_t messagesClaimed = 0, received = 0;
  Task *senders = nullptr, *receivers = nullptr;
};

struct Message {
  /// The event that sent it.
  uint32_t event = 0;
  /// From the pool of that event's lane.
  uint32_t ticket = 0;
};

class Scheduler {
public:
  Scheduler(const Subject &subject, const Links &links);
  tl::expected<Order, Refutation> findOrder();
  tl::expected<uint32_t, Refutation> findWindow(uint32_t depth);

private:
  static void park(Task &task, Task *&list) {
    task.next = std::exchange(list, &task);
  }
  void wake(Task *&list) {
    while (list)
      park(*std::exchange(list, list->next), runnable);
  }
  Fifo &fifoOf(uint32_t rank, const Operand &operand) {
    return fifos[links.ofRank[rank][operand.link]];
  }

  bool sendsIn(uint32_t rank, const Step &step) const;
  void startStep(LaneState &lane);
  void finishStep(LaneState &lane);
  bool claim(Task &task, const Operand &operand, bool sends);
  bool isReady(Task &task);
  void release(const Message &message);
  void moveMessages(LaneState &lane, const Row &row, uint32_t event);
  void runRow(Task &task);
  void startLanes();
  bool runToEnd();
  bool deepen();
  void widen();
  StuckLane describe(const LaneState &lane) const;
  FullPool describePool(const LaneState &lane) const;

  const Subject &subject;
  const Links &links;
  Order order;
  std::vector<std::vector<LaneState>> lanes;
  std::vector<Fifo> fifos;
  /// A fifo's counts start at its part.
  std::vector<Message> messages;
  /// For each rank, its next entry of Order::rowsAsRun.
  std::vector<uint32_t> nextAsRun;
  Task *runnable = nullptr;
  size_t lanesLeft = 0;
  /// 0 if there are no pools.
  uint32_t window = 0;
};

} // namespace

Scheduler::Scheduler(const Subject &subject, const Links &links)
    : subject(subject), links(links), lanes(subject.ranks()),
      nextAsRun(subject.firstRow) {
  uint32_t first = 0;
  fifos.reserve(links.all.size());
  for (const Links::Link &link : links.all) {
    fifos.push_back({first, first, first, first});
    first += link.sender.messages;
  }
  messages.resize(first);
  order.senders.reserve(first);
  order.events.reserve(subject.firstRow.back());
  order.rowsAsRun.resize(subject.firstRow.back());
  order.eventOfRow.resize(subject.firstRow.back());
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank) {
    for (uint32_t lane = 0; lane < subject.plans[rank].lanes.size(); ++lane)
      lanes[rank].push_back({rank, lane});
    lanesLeft += lanes[rank].size();
  }
}

bool Scheduler::sendsIn(uint32_t rank, const Step &step) const {
  const Plan &plan = subject.plans[rank];
  return std::ranges::any_of(step.rows.of(plan.rows), [&](const Row &row) {
    return subject.runs(rank, row) &&
           std::ranges::any_of(row.destinations.of(plan.operands),
                               &Operand::isLink);
  });
}

void Scheduler::startStep(LaneState &lane) {
  const Plan &plan = subject.plans[lane.rank];
  const std::vector<Step> &steps = plan.lanes[lane.index].steps;
  lane.tasks.clear();
  if (lane.step == steps.size()) {
    --lanesLeft;
    return;
  }
  const Step &step = steps[lane.step];
  for (lane.wait = step.waits.first; lane.wait < step.waits.end();
       ++lane.wait) {
    const Wait &wait = plan.waits[lane.wait];
    LaneState &other = lanes[lane.rank][wait.lane];
    size_t finished =
        wait.previousTile ? plan.lanes[wait.lane].steps.size() : other.step;
    if (finished < wait.steps) {
      other.waiters.push_back(&lane);
      return;
    }
  }
  lane.wait = kNone;
  lane.waitsForPool =
      window != 0 && sendsIn(lane.rank, step) && !lane.pool.tryStep(window);
  if (lane.waitsForPool)
    return;
  lane.slice = step.slice;
  lane.rowsLeft = step.rows.count;
  for (uint32_t row = step.rows.first; row < step.rows.end(); ++row)
    lane.tasks.push_back({&lane, row});
  for (size_t i = lane.tasks.size(); i--;)
    park(lane.tasks[i], runnable);
}

void Scheduler::finishStep(LaneState &lane) {
  ++lane.step;
  if (!lane.waiters.empty())
    for (LaneState *waiter : std::exchange(lane.waiters, {}))
      startStep(*waiter);
  startStep(lane);
}

bool Scheduler::claim(Task &task, const Operand &operand, bool sends) {
  if (!operand.isLink())
    return true;
  Fifo &fifo = fifoOf(task.lane->rank, operand);
  if (sends ? fifo.slotsClaimed - fifo.received == order.depth
            : fifo.messagesClaimed == fifo.sent) {
    park(task, sends ? fifo.senders : fifo.receivers);
    return false;
  }
  ++(sends ? fifo.slotsClaimed : fifo.messagesClaimed);
  return true;
}

/// The operand that is need number `need` of a row, which is past its `after`.
static uint32_t operandOf(const Row &row, uint32_t need) {
  need -= row.after.count;
  return need < row.sources.count
             ? row.sources.first + need
             : row.destinations.first + need - row.sources.count;
}

/// Parks the task if it is not.
bool Scheduler::isReady(Task &task) {
  const Plan &plan = subject.plans[task.lane->rank];
  const Row &row = plan.rows[task.row];
  std::vector<Task> &tasks = task.lane->tasks;
  for (; task.met < row.after.count; ++task.met) {
    Task &earlier =
        tasks[plan.after[row.after.first + task.met] - tasks[0].row];
    if (!earlier.done) {
      park(task, earlier.followers);
      return false;
    }
  }
  if (!subject.runs(task.lane->rank, row))
    return true;
  uint32_t firstSend = row.after.count + row.sources.count;
  for (; task.met < firstSend + row.destinations.count; ++task.met)
    if (!claim(task, plan.operands[operandOf(row, task.met)],
               task.met >= firstSend))
      return false;
  return true;
}

void Scheduler::release(const Message &message) {
  const Event &sent = order.events[message.event];
  LaneState &sender = lanes[sent.rank][sent.lane];
  if (sender.pool.release(message.ticket) && sender.waitsForPool)
    startStep(sender);
}

void Scheduler::moveMessages(LaneState &lane, const Row &row, uint32_t event) {
  const Plan &plan = subject.plans[lane.rank];
  for (const Operand &source : row.sources.of(plan.operands))
    if (source.isLink()) {
      Fifo &fifo = fifoOf(lane.rank, source);
      const Message &message = messages[fifo.received++];
      order.senders.push_back(message.event);
      wake(fifo.senders);
      if (window != 0)
        release(message);
    }
  for (const Operand &destination : row.destinations.of(plan.operands))
    if (destination.isLink()) {
      Fifo &fifo = fifoOf(lane.rank, destination);
      messages[fifo.sent++] = {event, window != 0 ? lane.pool.hold() : 0};
      wake(fifo.receivers);
    }
}

void Scheduler::runRow(Task &task) {
  LaneState &lane = *task.lane;
  auto event = static_cast<uint32_t>(order.events.size());
  order.events.push_back({lane.rank, task.row, lane.step,
                          static_cast<uint16_t>(lane.index),
                          static_cast<uint16_t>(lane.slice),
                          static_cast<uint32_t>(order.senders.size())});
  order.rowsAsRun[nextAsRun[lane.rank]++] = task.row;
  order.eventOfRow[subject.firstRow[lane.rank] + task.row] = event;

  const Row &row = subject.plans[lane.rank].rows[task.row];
  if (subject.runs(lane.rank, row))
    moveMessages(lane, row, event);
  task.done = true;
  wake(task.followers);
  if (--lane.rowsLeft == 0)
    finishStep(lane);
}

void Scheduler::startLanes() {
  for (size_t rank = lanes.size(); rank--;)
    for (size_t lane = lanes[rank].size(); lane--;)
      startStep(lanes[rank][lane]);
}

/// False if some lane gets stuck.
bool Scheduler::runToEnd() {
  while (runnable) {
    Task &task = *std::exchange(runnable, runnable->next);
    if (isReady(task))
      runRow(task);
  }
  return lanesLeft == 0;
}

/// Whether one more slot lets something try again. All that has run so far
/// could have run with it too, so there is no need to start over.
bool Scheduler::deepen() {
  if (order.depth == limits::kDepth)
    return false;
  ++order.depth;
  for (Fifo &fifo : fifos)
    wake(fifo.senders);
  return runnable != nullptr;
}

void Scheduler::widen() {
  ++window;
  for (std::vector<LaneState> &ofRank : lanes)
    for (LaneState &lane : ofRank)
      if (lane.waitsForPool)
        startStep(lane);
}

StuckLane Scheduler::describe(const LaneState &lane) const {
  const Plan &plan = subject.plans[lane.rank];
  StuckLane stuck{lane.step, lane.wait};
  for (const Task &task : lane.tasks) {
    const Row &row = plan.rows[task.row];
    if (task.done)
      continue;
    if (task.met < row.after.count)
      stuck.rows.push_back({task.row, plan.after[row.after.first + task.met]});
    else
      stuck.rows.push_back({task.row, kNone, operandOf(row, task.met)});
  }
  return stuck;
}

FullPool Scheduler::describePool(const LaneState &lane) const {
  const Plan &plan = subject.plans[lane.rank];
  FullPool full{lane.index, lane.step, lane.pool.messages()};
  for (uint32_t own = 0; own < plan.links.size(); ++own) {
    uint32_t link = links.ofRank[lane.rank][own];
    const Fifo &fifo = fifos[link];
    if (plan.links[own].direction != Direction::Send ||
        links.all[link].sender.lane != lane.index ||
        fifo.received == fifo.sent ||
        messages[fifo.received].ticket != lane.pool.oldestTicket())
      continue;
    uint32_t row = order.events[messages[fifo.received].event].row;
    full.oldest = {lane.rank, row, plan.rows[row].destinations.first};
    while (plan.operands[full.oldest.operand].link != own)
      ++full.oldest.operand;
    full.receiverLane = links.all[link].receiver.lane;
    full.receiverStep = lanes[plan.links[own].peer][full.receiverLane].step;
    break;
  }
  return full;
}

tl::expected<Order, Refutation> Scheduler::findOrder() {
  startLanes();
  do {
    if (runToEnd())
      return std::move(order);
  } while (deepen());

  std::vector<std::vector<StuckLane>> stuck(subject.ranks());
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank)
    for (const LaneState &lane : lanes[rank])
      stuck[rank].push_back(describe(lane));
  return tl::unexpected(explainDeadlock(subject, links, stuck));
}

/// The links are deep enough, so whenever lanes are stuck, one waits for its
/// pool.
tl::expected<uint32_t, Refutation> Scheduler::findWindow(uint32_t depth) {
  order.depth = depth;
  window = 1;
  for (startLanes(); !runToEnd(); widen()) {
    if (window < limits::kWindow || !subject.spansNodes())
      continue;
    for (const std::vector<LaneState> &ofRank : lanes)
      for (const LaneState &lane : ofRank)
        if (lane.waitsForPool)
          return tl::unexpected(explainFullPool(subject, describePool(lane)));
  }
  return window;
}

tl::expected<Order, Refutation> findOrder(const Subject &subject) {
  auto links = joinLinks(subject);
  if (!links)
    return tl::unexpected(std::move(links.error()));
  auto order = Scheduler(subject, *links).findOrder();
  if (order)
    order->links = std::move(*links);
  return order;
}

tl::expected<uint32_t, Refutation>
findWindow(const Subject &subject, const Order &order, uint32_t depth) {
  return Scheduler(subject, order.links).findWindow(depth);
}

} // namespace ccc::prover
