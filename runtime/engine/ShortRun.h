// Runs a short call's rows straight through. All that depends on the count is
// worked out beforehand, and there are no tiles, lanes or loans to look after.
//
// It knows only the usual case. At a long wait or an unexpected header it
// stops, and the Execution goes on from the same row.

#ifndef CCC_RUNTIME_ENGINE_SHORTRUN_H
#define CCC_RUNTIME_ENGINE_SHORTRUN_H

#include "runtime/engine/RowRunner.h"

namespace ccc {

class ShortRun {
public:
  /// The first step that is not over, and a bit for each of its rows that is.
  struct Stop {
    uint32_t step = 0;
    uint32_t rowsDone = 0;
  };

  ShortRun(const BoundPlan &plan, RowRunner &runner)
      : plan(plan), runner(runner) {}

  /// Once, after the runner's. `spins` is how often to poll before stopping.
  void prepare(uint32_t ranks, uint32_t spins);
  bool suits(uint64_t blockBytes) const;

  /// Returns whether it has finished. Allocates nothing. `meanwhile` runs once,
  /// after the sends that open the call, when its time costs least.
  template <typename Meanwhile>
  [[gnu::always_inline]] bool run(const std::byte *input, std::byte *output,
                                  MessageHeader header, const MoverSet &movers,
                                  Meanwhile meanwhile) {
    if (header.blockBytes != fittedBytes || &movers != fittedMovers)
        [[unlikely]]
      fit(header.blockBytes, movers);
    // As integers, since an empty buffer may be null.
    static_assert(Buffer::Input == Buffer{0} && Buffer::Output == Buffer{1});
    Bases bases{reinterpret_cast<uintptr_t>(input),
                reinterpret_cast<uintptr_t>(output),
                reinterpret_cast<uintptr_t>(runner.scratchStart())};
    uint32_t done = 0;
    for (const Row &row : std::span(rows.data(), openingRows)) {
      if (row.function(*this, row, bases, header) != Outcome::Ran) [[unlikely]]
        break;
      done = done << 1 | 1;
    }
    meanwhile();
    return runRest(bases, header, done);
  }
  /// If it has not.
  Stop stop() const { return lastStop; }

private:
  static constexpr uint32_t kMostInStep = 32, kMostOperands = 32;

  struct Local {
    uint64_t offset;
    Buffer buffer;
    uint32_t position;
  };
  struct Link {
    SharedLink *link;
    uint32_t position;
  };
  struct Row;
  using Bases = std::array<uintptr_t, 3>;
  using RowFunction = Outcome (*)(const ShortRun &, const Row &, const Bases &,
                                  MessageHeader);
  struct Row {
    RowFunction function = nullptr;
    /// Each of these two tables has the row's operands, the receives first.
    Link *links = nullptr;
    Local *locals = nullptr;
    uint32_t receives = 0, sends = 0, localCount = 0;
    uint32_t sourceCount = 0, destinationCount = 0;
    /// A bit for each row of the step that must run before it.
    uint32_t after = 0;
    uint64_t bytes = 0;
    /// For all the destinations, and for all but the first.
    std::array<Mover, 2> movers{};
    bool copies = false;
    /// Whether its messages travel in `ll` lines. The mover then writes none:
    /// they are sent from wherever the result lies.
    bool isStaged = false;
  };

  bool isPlain(const BoundRow &row) const;
  void fit(uint64_t blockBytes, const MoverSet &movers);
  void fit(Row &row, const BoundRow &bound, uint32_t slice,
           const Geometry &geometry, const MoverSet &movers);
  template <int Receives, int Sends, int Locals>
  static Outcome tryRow(const ShortRun &self, const Row &row,
                        const Bases &bases, MessageHeader header);
  /// `done` has a bit for each row of the step that has run.
  bool runStep(uint32_t index, const Bases &bases, MessageHeader header,
               uint32_t done);
  bool runRest(const Bases &bases, MessageHeader header, uint32_t done);

  const BoundPlan &plan;
  RowRunner &runner;
  /// Empty unless the plan is one that it can run.
  std::vector<Row> rows;
  std::vector<Link> links;
  std::vector<Local> locals;
  /// The first step's first rows, as far as they only copy and receive nothing.
  uint32_t openingRows = 0;
  uint64_t divisor = 1;
  uint32_t spinLimit = 0;
  /// What the rows have been fitted to.
  uint64_t fittedBytes = 0;
  const MoverSet *fittedMovers = nullptr;
  Stop lastStop;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_SHORTRUN_H
