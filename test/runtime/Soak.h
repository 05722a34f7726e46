// Random calls, all checked. Every rank draws the same ones from the seed, and
// delays of its own.

#ifndef CCC_TEST_RUNTIME_SOAK_H
#define CCC_TEST_RUNTIME_SOAK_H

#include "test/runtime/Children.h"

#include <random>

namespace ccc::test {

class Soaker {
public:
  Soaker(cccComm_t comm, Workspace *workspace, uint64_t seed, int depth)
      : comm(comm), workspace(workspace), depth(depth), random(seed + 1) {
    cccCommUserRank(comm, &rank);
    cccCommCount(comm, &ranks);
    delays.seed(seed * 64 + rank + 1);
  }

  void run(int steps) {
    for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(concat("step ", step, " at depth ", depth));
      dawdle();
      takeStep(below(20));
    }
    // Peers may be waiting for calls that this rank will not make.
    if (testing::Test::HasFailure())
      cccCommRevoke(comm);
  }

private:
  int below(int limit) { return static_cast<int>(random() / 7 % limit); }
  size_t drawBytes() { return below(1 << below(workspace ? 14 : 21)); }

  void dawdle() {
    // Waits spin, yield and sleep in turn, and the longest delays reach all.
    if (delays() % 4 == 0)
      std::this_thread::sleep_for(1us * (delays() % (1 << delays() % 14)));
  }

  Case drawCase() {
    const CollectiveTraits &traits = kCollectives[below(kCollectives.size())];
    auto [type, op] = pickReduction(random, workspace && traits.reduces);
    return {traits.collective,
            drawBytes() / traitsOf(type).bytes,
            type,
            op,
            below(ranks),
            kPlacements[below(kPlacements.size())],
            random() % 1000};
  }

  void drawGroup(Traffic &traffic) {
    for (int left = 1 + below(5); left != 0; --left) {
      if (below(2) == 0) {
        traffic.call(drawCase());
        continue;
      }
      int shift = below(ranks);
      size_t bytes = drawBytes();
      traffic.send((rank + shift) % ranks, bytes, left);
      traffic.receive((rank + ranks - shift) % ranks, bytes, left);
    }
  }

  void takeStep(int kind) {
    Traffic traffic(comm, rank, ranks, workspace);
    if (kind == 0 && depth < 2) {
      runChildren();
    } else if (kind < 4 && !workspace) {
      Request first = started([&] { drawGroup(traffic); });
      dawdle();
      Request second = started([&] { drawGroup(traffic); });
    } else if (kind < 10) {
      inGroup([&] { drawGroup(traffic); });
    } else {
      traffic.call(drawCase());
    }
  }

  /// Each on a thread of its own, all at once.
  void runChildren() {
    std::vector<std::jthread> threads;
    if (workspace)
      workspace->synchronize();
    for (int left = workspace ? 1 : 1 + below(3); left != 0; --left) {
      int colours = 1 + below(2), order = below(3) - 1;
      cccComm_t child = splitOf(comm, rank % colours, order * rank);
      if (!child)
        return;
      threads.emplace_back([this, child, seed = random()] {
        Soaker(child, workspace, seed, depth + 1).run(6);
        EXPECT_TRUE(succeeds(cccCommDestroy(child)));
      });
    }
  }

  cccComm_t comm;
  Workspace *workspace;
  int depth, rank = 0, ranks = 0;
  std::minstd_rand random, delays;
};

inline void soak(Comm &comm, uint64_t seed, int steps) {
  SCOPED_TRACE(concat("seed ", seed, ", rank ", comm.rank, " of ", comm.ranks));
  Soaker(comm, comm.workspace, seed, 0).run(steps);
}

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_SOAK_H
