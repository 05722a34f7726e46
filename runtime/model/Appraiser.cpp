#include "runtime/model/Appraiser.h"

#include <algorithm>
#include <bit>
#include <set>

namespace ccc::model {
namespace {

/// What a choice must gain for each way in which it is unusual, and for each
/// doubling of its channels or of a GPU's blocks.
constexpr double kMarginForNovelty = 0.02;
/// A link takes memory, and a descriptor or cache lines.
constexpr double kMarginForLink = 0.001, kMostMarginForLinks = 0.25;
/// Of two that take as long, the one that works less leaves more for the next
/// call and for the application.
constexpr double kShareOfWork = 0.2;
/// A straight-line kernel reads no tables, and has one barrier.
constexpr double kShareOfStraightKernel = 0.6;
/// Besides the whole slot, slices of these fractions of it are tried, if they
/// are long enough to be lent.
constexpr std::array<uint32_t, 2> kSliceDivisors = {4, 16};
constexpr uint64_t kShortestTriedSlice = 16 << 10;

} // namespace

/// Tries every tuning of one candidate for one call.
class Appraiser::Search {
public:
  Search(const Target &target, const Candidate &candidate,
         const Profile &profile, uint64_t blockBytes, const Knobs &knobs)
      : target(target), candidate(candidate), profile(profile),
        collective(candidate.program().collective),
        load(Load::of(collective, target.map.ranks(), blockBytes)),
        knobs(knobs) {}

  /// Without a placement it takes the wires to be free, which gives a bound.
  Appraisal run(Placement *placement) {
    Appraisal best{{&candidate}};
    for (Protocol protocol : protocols())
      for (uint32_t slices : sliceCounts(protocol))
        for (uint32_t channels : channelCounts(protocol, slices, placement))
          tryTuning({protocol, slices, channels}, placement, best);
    return best;
  }

private:
  std::vector<Protocol> protocols() const {
    if (knobs.protocol && target.has(*knobs.protocol))
      return {*knobs.protocol};
    if (traitsOf(collective).hidesCounts())
      return {Protocol::Simple};
    return target.protocols();
  }

  std::vector<uint32_t> sliceCounts(Protocol protocol) const {
    if (knobs.slices)
      return {*knobs.slices};
    // Lengths that are forwarded would travel once for each slice.
    if (profile.outline.forwards || protocol == Protocol::LL ||
        protocol == Protocol::LL128)
      return {1};
    return {1, 2};
  }

  /// Links stay once they are made. Other roots, and on one node other channel
  /// counts, move a schedule's roles, so in time it may link all ranks of a
  /// node.
  Outline outlineOverTime() const {
    Outline outline = profile.outline;
    if (outline.localLinks > 1 && !keepsRanks(candidate.program()) &&
        (traitsOf(collective).rooted() || target.map.nodes() == 1))
      outline.localLinks =
          std::max(outline.localLinks,
                   outline.lanes * (target.map.mapOf(0).seats() - 1));
    return outline;
  }

  /// Powers of two, and such multiples of the orders and of the rails, so that
  /// few shapes need a proof.
  std::set<uint32_t> channelCounts(Protocol protocol, uint32_t slices,
                                   const Placement *placement) const {
    if (knobs.channels)
      return {*knobs.channels};
    uint32_t most = target.mostChannels(outlineOverTime(), protocol, slices);
    uint32_t rails =
        profile.outline.networkLinks > 0 ? target.map.mapOf(0).nics() : 0;
    std::set<uint32_t> counts;
    for (uint32_t unit :
         {1U, placement ? placement->orders() : most, std::max(rails, 1U)})
      for (uint32_t count = unit; count <= most; count *= 2)
        counts.insert(count);
    return counts;
  }

  void tryTuning(const Tuning &tuning, Placement *placement, Appraisal &best) {
    if (std::string objection = target.objection(profile, tuning);
        !objection.empty()) {
      if (std::isinf(best.score) && best.objection.empty())
        best = {
            {&candidate, tuning}, {INFINITY}, INFINITY, std::move(objection)};
      return;
    }
    const WireLoad &wires =
        placement ? placement->loadWith(tuning.channels) : kFreeWires;
    uint64_t whole = target.longestSlice(profile.outline, tuning);
    auto trySlice = [&](uint64_t bytes) {
      Choice choice{&candidate, tuning};
      if (bytes < whole)
        choice.sliceBytes = bytes;
      Grid grid{profile.outline.parts, tuning.channels, tuning.slices,
                std::min(bytes, whole)};
      Estimate time =
          estimate(target, profile, wires, tuning.protocol, grid, load);
      if (runsStraight(choice, grid, placement))
        time.seconds *= kShareOfStraightKernel;
      if (double score =
              time.seconds * (1 + marginFor(choice)) + kShareOfWork * time.work;
          score < best.score)
        best = {choice, time, score};
    };
    if (knobs.sliceKibibytes)
      return trySlice(uint64_t{*knobs.sliceKibibytes} << 10);
    trySlice(whole);
    for (uint32_t divisor : kSliceDivisors)
      if (uint64_t bytes = std::bit_floor(whole) / divisor;
          bytes >= kShortestTriedSlice && !traitsOf(collective).hidesCounts())
        trySlice(bytes);
  }

  bool runsStraight(const Choice &choice, const Grid &grid,
                    const Placement *placement) const {
    return target.map.onDevice() && target.map.nodes() == 1 &&
           choice.tuning == kLatencyTuning && !choice.sliceBytes &&
           candidate.hasDefaults() &&
           Geometry(grid, load.blockBytes).tileCount() == 1 &&
           std::ranges::count(candidate.schedule().straightKernels,
                              target.map.ranks(), &StraightKernel::ranks) &&
           (!placement || placement->keepsOrder(1));
  }

  double marginFor(const Choice &choice) const {
    uint32_t workers = choice.tuning.channels *
                       (target.map.onDevice() ? profile.outline.lanes : 1);
    int novelties = int(!candidate.hasDefaults()) +
                    int(choice.sliceBytes.has_value()) +
                    int(std::bit_width(workers - 1));
    return novelties * kMarginForNovelty +
           std::min(kMarginForLink * profile.links * choice.tuning.channels /
                        (target.map.onDevice() ? kGpuLinksForOne : 1),
                    kMostMarginForLinks);
  }

  static constexpr WireLoad kFreeWires{};
  /// A GPU's links are carved from memory that is set aside anyway.
  static constexpr double kGpuLinksForOne = 4;

  const Target &target;
  const Candidate &candidate;
  const Profile &profile;
  Collective collective;
  Load load;
  const Knobs &knobs;
};

Appraiser::Study &Appraiser::studyOf(const Candidate &candidate) {
  auto found = studies.find(&candidate);
  if (found != studies.end())
    return found->second;
  return studies[&candidate] = {makeProfile(candidate.program(),
                                            candidate.parameters(), positions,
                                            target.costs)};
}

const Profile *Appraiser::profileOf(const Candidate &candidate) {
  Study &study = studyOf(candidate);
  return study.profile ? &*study.profile : nullptr;
}

Placement &Appraiser::placementOf(const Candidate &candidate) {
  Study &study = studyOf(candidate);
  if (!study.placement)
    study.placement.emplace(*study.profile, positions, target.map, assigner,
                            candidate.program());
  return *study.placement;
}

Appraisal Appraiser::appraise(const Candidate &candidate, uint64_t blockBytes,
                              const Knobs &knobs, Wires wires) {
  Study &study = studyOf(candidate);
  if (!study.profile) {
    Tuning tuning{Protocol::Simple, knobs.slices.value_or(1),
                  knobs.channels.value_or(1)};
    if (knobs.protocol && target.has(*knobs.protocol))
      tuning.protocol = *knobs.protocol;
    return {.choice = {&candidate, tuning},
            .objection = objectionTo({&candidate})};
  }
  Search search(target, candidate, *study.profile, blockBytes, knobs);
  return search.run(wires == Wires::Real ? &placementOf(candidate) : nullptr);
}

std::string Appraiser::objectionTo(const Choice &choice) {
  const auto &profile = studyOf(*choice.candidate).profile;
  return profile ? target.objection(*profile, choice.tuning)
                 : "it cannot be planned: " + profile.error().str();
}

Grid Appraiser::gridOf(const Choice &choice) {
  const Outline &outline = profileOf(*choice.candidate)->outline;
  return {
      outline.parts, choice.tuning.channels, choice.tuning.slices,
      choice.sliceBytes.value_or(target.longestSlice(outline, choice.tuning))};
}

Shape Appraiser::shapeOf(const Choice &choice, uint32_t root) {
  Shape shape = choice.candidate->shapeFor(root, choice.tuning);
  if (target.map.onDevice())
    shape.withinNode |= setOf(choice.tuning.protocol);
  if (profileOf(*choice.candidate))
    placementOf(*choice.candidate).arrange(shape);
  return shape;
}

} // namespace ccc::model
