// What rows take, counted without regard to the length of a slice or to the
// machine. Costs.h puts a price on it.

#ifndef CCC_RUNTIME_MODEL_EFFORT_H
#define CCC_RUNTIME_MODEL_EFFORT_H

#include "format/Rows.h"

#include <array>
#include <span>

namespace ccc::model {

/// Indexes what differs between links within a node and between nodes.
enum Reach : uint8_t { kWithin, kBetween };
template <typename T>
using ByReach = std::array<T, 2>;

struct Effort {
  double steps = 0;
  double rows = 0;
  /// Read or written in the rank's own buffers.
  double localChunks = 0;
  /// These two count sends and receives alike.
  ByReach<double> messages{};
  ByReach<double> linkChunks{};
  /// Those within the node whose peer sends nothing back.
  double oneWayChunks = 0;
  /// Those of them that a long slice spares, since it is written only once.
  double fannedOutChunks = 0;
  /// On a path through several ranks: the messages that it waits for, their
  /// chunks, and those with all that their steps sent before them.
  ByReach<double> hops{};
  ByReach<double> hopChunks{};
  ByReach<double> wireChunks{};

  Effort &add(const Effort &other, double times = 1);
};

/// What each row of one rank's plan takes.
class RowEfforts {
public:
  /// `nodeOf` has every rank. The plan must outlive this.
  RowEfforts(const Plan &plan, std::span<const uint32_t> nodeOf, uint32_t rank);

  Reach reachOf(uint32_t link) const { return links[link].reach; }
  Effort of(const Row &row) const;

private:
  struct Link {
    Reach reach = kWithin;
    bool isOneWay = false;
  };

  const Plan *plan;
  std::vector<Link> links;
};

/// A step's rows in an order that waits as late as it can: those that only send
/// come first.
std::vector<uint32_t> eagerOrder(const Plan &plan, const Step &step);

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_EFFORT_H
