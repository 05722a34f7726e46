// Looks for a given number of orders that reach a given rate together. It fits
// them in one at a time, each by a depth-first search that tries the seat with
// the cheapest routes first. When one does not fit, a few others make way.

#ifndef CCC_RUNTIME_ROUTING_PACKING_H
#define CCC_RUNTIME_ROUTING_PACKING_H

#include "runtime/routing/NodeProblem.h"

#include <optional>
#include <random>

namespace ccc::topo {

/// The NIC that a position's seat must use, or must not.
struct Pin {
  uint32_t nic = kNone;
  bool shuns = false;

  bool operator==(const Pin &) const = default;
  bool admits(const NodeMap &map, uint32_t seat, uint32_t channel) const {
    return nic == kNone || (map.nicOf(seat, channel) == nic) != shuns;
  }
};
/// By channel and position, or empty.
using Pins = std::vector<std::vector<Pin>>;

class Packing {
public:
  /// Both must outlive this.
  Packing(const NodeProblem &problem, const Pins &pins);

  /// Starts from those of `hints` that fit, and gives up after about `steps`.
  std::optional<Orders> find(uint32_t channels, double rate,
                             const Orders &hints, int64_t steps);
  /// A step is a look at one resource or seat.
  int64_t stepsTaken() const { return taken; }
  /// Roughly those that an order takes if it fits at the first try.
  int64_t stepsOfAnOrder() const { return orderSteps; }

private:
  using Position = NodeProblem::Position;
  struct Choice {
    double cost = 0;
    uint32_t seat = 0;
  };

  void setLimits(double rate);
  void reserveForOthers();
  bool fit(uint32_t channel, const Order *hint);
  bool fillFrom(uint32_t depth);
  void listChoices(uint32_t depth);
  double costOf(const Position &position, uint32_t seat);
  bool book(const Position &position, Load times);
  void evict();

  const NodeProblem &problem;
  const Pins &pins;
  /// Its sequence is fixed by the standard, unlike those of distributions.
  std::minstd_rand random;
  int64_t taken = 0, orderSteps = 0;
  /// For each seat, the first that has the same place and NICs.
  std::vector<uint32_t> twins;

  Orders orders;
  /// The channels that have no order yet.
  std::vector<uint32_t> vacant;
  /// For resources and groups. A group's limit is its room, less what the
  /// other vacant channels will need.
  std::vector<Load> loads, rooms, limits;
  std::vector<double> perRoom;

  // Of the order that is being fitted.
  uint32_t current = 0;
  const Order *hinted = nullptr;
  int64_t deadline = 0;
  std::vector<uint8_t> isSeated, isListed;
  std::vector<std::vector<Choice>> choices;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_PACKING_H
