#include "runtime/simulator/Simulator.h"

#include "format/Limits.h"
#include "runtime/simulator/Player.h"

#include <algorithm>

namespace ccc::simulator {
namespace {

/// Neighbouring nodes may mirror each other's orders.
constexpr uint32_t kFoldedNodes = 2;
/// A schedule that cannot be folded may plan this many times as much.
constexpr uint64_t kPatience = 10;

class Simulator {
public:
  Simulator(model::Selector &selector, const model::Question &question,
            const model::Choice &choice, const Conditions &conditions)
      : target(selector.target()), conditions(conditions),
        program(choice.candidate->program()),
        shape(selector.shapeOf(choice, question.root)),
        load(model::Load::of(question.collective, shape.ranks,
                             question.blockBytes)),
        grid(selector.gridOf(choice)) {}

  Result<Simulation> run() const {
    const topo::ClusterMap &map = target.map;
    std::vector<Casting> castings{{map.ranks(), conditions.planning}};
    if (map.nodes() > kFoldedNodes && map.ranks() % map.nodes() == 0)
      castings.push_back({kFoldedNodes * map.ranks() / map.nodes(),
                          kPatience * conditions.planning});
    castings.push_back({map.ranks(), kPatience * conditions.planning});
    for (const Casting &casting : castings) {
      auto script = writeScript(target, program, shape, load, casting);
      if (!script)
        return tl::unexpected(script.error());
      if (std::optional<Simulation> simulation =
              *script ? playAll(**script) : std::nullopt) {
        simulation->isFolded = casting.ranks < map.ranks();
        return *simulation;
      }
    }
    return makeError(cccInvalidUsage, "cannot simulate ", program.name, " on ",
                     counted(shape.ranks, "rank"),
                     ": it has too many rows to play, and its nodes do not "
                     "act alike");
  }

private:
  /// Chunks may be uneven, and are played as if they were not.
  Staging stage() const {
    Geometry geometry(grid, load.blockBytes);
    Staging staging{shape.tuning.protocol,
                    geometry.tileCount(),
                    {},
                    target.slots(shape.tuning.protocol),
                    conditions.burstBytes,
                    conditions.keepsSpans};
    double first = 0;
    for (uint32_t slice = 0; slice < grid.slices; ++slice)
      first +=
          staging.sliceBytes.emplace_back(geometry.window(0, 0, slice).bytes);
    double tile = double(load.blockBytes) / grid.parts / grid.shares /
                  double(staging.tiles);
    for (double &bytes : staging.sliceBytes)
      bytes *= first > 0 ? tile / first : 0;
    return staging;
  }

  /// The runtime gives links the depth that the proof asks for.
  std::optional<Performance> playDeepEnough(const Script &script,
                                            Staging &staging) const {
    for (; staging.slots <= limits::kDepth; staging.slots *= 4)
      if (std::optional<Performance> done = play(script, target, staging))
        return done;
    return std::nullopt;
  }

  std::optional<Simulation> playAll(const Script &script) const {
    Staging staging = stage();
    auto tiles = double(staging.tiles);
    uint64_t affordable = std::max<uint64_t>(
        conditions.playing / std::max<size_t>(script.rows.size(), 1) / 3, 2);
    bool extrapolates = staging.tiles > 3 * affordable;
    if (extrapolates)
      staging.tiles = 2 * affordable;
    std::optional<Performance> done = playDeepEnough(script, staging);
    if (!done)
      return std::nullopt;
    double played = double(staging.tiles), seconds = done->seconds;
    double busiest =
        done->busy.empty() ? 0 : std::ranges::max(done->busy) / played;
    if (extrapolates) {
      staging.tiles = affordable;
      std::optional<Performance> half = playDeepEnough(script, staging);
      if (!half)
        return std::nullopt;
      seconds += (tiles - played) *
                 std::max((seconds - half->seconds) / (played / 2), busiest);
    }
    double startUp = target.costs.call + target.costs.channel * grid.shares;
    seconds = std::max(seconds + startUp, busiest * tiles);
    return Simulation{.seconds = seconds,
                      .utilisation = busiest * tiles / seconds,
                      .isExtrapolated = extrapolates,
                      .startUp = startUp,
                      .spans = std::move(done->spans)};
  }

  const model::Target &target;
  const Conditions &conditions;
  const Program &program;
  Shape shape;
  model::Load load;
  Grid grid;
};

} // namespace

Result<Simulation> simulate(model::Selector &selector,
                            const model::Question &question,
                            const model::Choice &choice,
                            const Conditions &conditions) {
  if (std::string objection = selector.objectionTo(choice); !objection.empty())
    return makeError(cccInvalidUsage, "cannot simulate ",
                     choice.candidate->name(), ": ", objection);
  return Simulator(selector, question, choice, conditions).run();
}

} // namespace ccc::simulator
