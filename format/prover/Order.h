// Finds an order in which the rows of one tile can run on bounded links, or the
// deadlock that prevents it. No data is involved.
//
// One order stands for all. Each end of a link is used by one lane, in an order
// that the race check shows to be fixed, so a row that is ready stays ready
// until it runs. Every execution therefore runs the same rows and pairs the
// same sends and receives.
//
// One tile stands for any number of tiles and calls. It starts and ends with
// every link empty, so running tiles one after the other is an execution that
// ends; and if one execution ends, all do. Rows that drop out of later tiles do
// so at both ends of a link, which only removes things to wait for.
//
// A pool changes none of this: what a step waits for there, too, stays true
// once it holds. A step that stops sending, or whose links are not network
// ones, only moves the window's start further back.

#ifndef CCC_FORMAT_PROVER_ORDER_H
#define CCC_FORMAT_PROVER_ORDER_H

#include "format/prover/Links.h"
#include "format/prover/Subject.h"

namespace ccc::prover {

/// A row's turn. A row that its guard stops has one too, without messages.
struct Event {
  uint32_t rank = 0;
  uint32_t row = 0;
  uint32_t step = 0;
  uint16_t lane = 0;
  uint16_t slice = 0;
  /// Where its entries of Order::senders start.
  uint32_t firstSender = 0;
};

struct Order {
  Links links;
  std::vector<Event> events;
  /// For each event's link sources, in turn, the event that sent the message.
  std::vector<uint32_t> senders;
  /// Each rank's rows in the order that they ran, from Subject::firstRow.
  std::vector<uint32_t> rowsAsRun;
  /// Each row's event, from Subject::firstRow.
  std::vector<uint32_t> eventOfRow;
  /// The fewest slots with which the links do not deadlock.
  uint32_t depth = 1;

  std::span<const uint32_t> rowsOf(const Subject &subject,
                                   uint32_t rank) const {
    return {rowsAsRun.data() + subject.firstRow[rank],
            subject.plans[rank].rows.size()};
  }
  uint32_t eventOf(const Subject &subject, uint32_t rank, uint32_t row) const {
    return eventOfRow[subject.firstRow[rank] + row];
  }
};

tl::expected<Order, Refutation> findOrder(const Subject &subject);

/// Proof::window for links of `depth` slots, which is at least the order's. On
/// one node nothing is pooled, so there it has no limit.
tl::expected<uint32_t, Refutation>
findWindow(const Subject &subject, const Order &order, uint32_t depth);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_ORDER_H
