#include "runtime/model/Selector.h"

#include <algorithm>
#include <bit>

namespace ccc::model {
namespace {

/// Stands in for lengths that not all ranks know.
constexpr uint64_t kHiddenBlockBytes = 1 << 20;

std::string whySlower(const Appraisal &loser, const Appraisal &winner) {
  double ratio = loser.estimate.seconds / winner.estimate.seconds;
  if (auto percent = std::llround(100 * (ratio - 1)); percent > 0)
    return concat(ratio < 3 ? concat(percent, "% slower")
                            : concat(std::llround(ratio), " times as slow"),
                  ", held back by ",
                  kLimitNames[static_cast<size_t>(loser.estimate.limit)]);
  return loser.score > winner.score
             ? "as fast, but dearer in work, links or proofs"
             : "no faster";
}

} // namespace

Selector::Selector(Catalog &catalog, std::unique_ptr<Target> target,
                   const Settings &settings)
    : catalog(catalog), ownTarget(std::move(target)), appraiser(*ownTarget),
      forcedKnobs(Knobs::of(settings)) {}

/// Rounded up to two steps an octave, so that few choices are kept.
uint64_t Selector::nominalBytes(const Question &question) {
  if (traitsOf(question.collective).hidesCounts())
    return kHiddenBlockBytes;
  constexpr uint64_t kLeast = 8, kMost = uint64_t{1} << 40;
  uint64_t above =
      std::bit_ceil(std::clamp(question.blockBytes, kLeast, kMost));
  return question.blockBytes <= above / 4 * 3 && above > kLeast ? above / 4 * 3
                                                                : above;
}

Result<Selector::Demand> Selector::demandFor(const Question &question) const {
  auto [collective, root, blockBytes, registered, ordered] = question;
  Result<const Candidate *> forced = catalog.forced(collective, root, ordered);
  if (!forced || *forced)
    return forced.map([&](const Candidate *candidate) {
      return Demand{candidate, forcedKnobs, nullptr, /*isForced=*/true};
    });
  const topo::ClusterMap &map = target().map;
  uint64_t bytes = blockBytes * traitsOf(collective).mostBlocks(map.ranks());
  if (const Pin *pin = catalog.pinned({collective, map.ranks(), map.nodes(),
                                       map.onDevice(), target().transport},
                                      root, bytes, ordered))
    return Demand{pin->candidate, forcedKnobs.over(pin->rule.knobs), pin};
  return catalog.preferred(collective, root, bytes, ordered)
      .map([&](const Candidate *candidate) {
        return Demand{candidate, forcedKnobs};
      });
}

bool Selector::forwards(const Candidate &candidate) {
  const Profile *profile = appraiser.profileOf(candidate);
  return profile && profile->outline.forwards;
}

Choice Selector::compete(const Question &question, uint32_t root) {
  auto appraise = [&](const Candidate &candidate, Appraiser::Wires wires) {
    return appraiser.appraise(candidate, nominalBytes(question), forcedKnobs,
                              wires);
  };
  // One that forwards is the last resort: it pays only if blocks are short.
  auto standingOf = [&](const Appraisal &appraisal) {
    return std::tuple(std::isinf(appraisal.score),
                      forwards(*appraisal.choice.candidate), appraisal.score);
  };
  std::multimap<std::tuple<bool, bool, double>, const Candidate *> byBound;
  for (const Candidate *candidate : catalog.candidates(question.collective))
    if (catalog.whyBarred(*candidate, root, question.ordered).empty())
      byBound.emplace(standingOf(appraise(*candidate, Appraiser::Wires::Free)),
                      candidate);
  // If none can run, binding the first says why.
  std::optional<Appraisal> best;
  for (const auto &[bound, candidate] : byBound) {
    if (best && bound >= standingOf(*best))
      break;
    if (Appraisal appraisal = appraise(*candidate, Appraiser::Wires::Real);
        !best || standingOf(appraisal) < standingOf(*best))
      best = std::move(appraisal);
  }
  return best ? best->choice : Choice{};
}

const Choice &Selector::recall(const Question &question, const Demand &demand,
                               uint32_t root) {
  uint64_t bytes = nominalBytes(question);
  Key key(question.collective, bytes, demand.candidate, demand.knobs, root,
          question.ordered);
  if (auto known = choices.find(key); known != choices.end())
    return known->second;
  return choices[key] =
             demand.candidate
                 ? appraiser.appraise(*demand.candidate, bytes, demand.knobs)
                       .choice
                 : compete(question, root);
}

/// A graph that one rank captured before a registration may meet a call that
/// another makes after it. So registration changes nothing on the wire: it only
/// turns `simple` into `direct`, which shares its links.
Choice Selector::withLoans(Choice choice, const Question &question,
                           const Demand &demand) const {
  bool isFixed = demand.pin && demand.pin->rule.isMeasured
                     ? forcedKnobs.protocol.has_value()
                     : demand.knobs.protocol.has_value();
  if (question.registered && target().lends() && !isFixed &&
      choice.tuning.protocol == Protocol::Simple &&
      !traitsOf(question.collective).hidesCounts())
    choice.tuning.protocol = Protocol::Direct;
  return choice;
}

Result<Choice> Selector::choose(const Question &question) {
  Result<Demand> demand = demandFor(question);
  if (!demand)
    return tl::unexpected(demand.error());
  // The model asks about root 0, whose choice serves the others if it can.
  Choice choice = recall(question, *demand, 0);
  if (!choice.candidate ||
      !choice.candidate->applies(question.root).value_or(false))
    choice = recall(question, *demand, question.root);
  if (choice.candidate)
    return withLoans(choice, question, *demand);
  return makeError(cccInternalError, "no bundle has a schedule for ",
                   traitsOf(question.collective).name, " on ",
                   counted(target().map.ranks(), "rank"));
}

Choice Selector::chooseLike(const Choice &model, const Question &question) {
  Knobs knobs = forcedKnobs;
  knobs.channels = model.tuning.channels;
  return recall(question, {model.candidate, knobs}, 0);
}

std::string Selector::whyChosen(const Demand &demand) const {
  if (demand.isForced)
    return "CCC_SCHEDULE forces";
  if (demand.pin)
    return concat(catalog.placeOf(*demand.pin),
                  demand.pin->rule.isMeasured ? " has measured" : " pins");
  return concat(demand.candidate->bundle().name(), " comes first, with");
}

Result<std::vector<Verdict>> Selector::explain(const Question &question) {
  Result<Choice> choice = choose(question);
  if (!choice)
    return tl::unexpected(choice.error());
  Demand demand = *demandFor(question);
  auto appraise = [&](const Candidate &candidate, const Knobs &knobs) {
    Appraisal appraisal =
        appraiser.appraise(candidate, nominalBytes(question), knobs);
    appraisal.choice = withLoans(appraisal.choice, question, demand);
    return appraisal;
  };
  Appraisal winner = appraise(*choice->candidate, demand.knobs);
  std::string fixed = demand.candidate ? concat(whyChosen(demand), ' ',
                                                demand.candidate->name())
                                       : "";
  std::vector<Verdict> verdicts{
      {winner, !winner.objection.empty() ? "chosen, but " + winner.objection
               : demand.candidate        ? "chosen: " + fixed
                                         : "chosen: the fastest"}};
  for (const Candidate *candidate : catalog.candidates(question.collective)) {
    if (candidate == choice->candidate)
      continue;
    Verdict verdict{
        {{candidate}},
        catalog.whyBarred(*candidate, question.root, question.ordered)};
    if (candidate->applies(question.root).value_or(false))
      verdict.appraisal = appraise(*candidate, forcedKnobs);
    if (verdict.reason.empty())
      verdict.reason = verdict.appraisal.objection;
    if (verdict.reason.empty() && forwards(*candidate) &&
        !forwards(*choice->candidate))
      verdict.reason = "it forwards, which pays only if blocks are short";
    if (verdict.reason.empty())
      verdict.reason =
          demand.candidate ? fixed : whySlower(verdict.appraisal, winner);
    verdicts.insert(
        std::ranges::upper_bound(verdicts.begin() + 1, verdicts.end(),
                                 verdict.appraisal.estimate.seconds, {},
                                 [](const Verdict &each) {
                                   return each.appraisal.estimate.seconds;
                                 }),
        std::move(verdict));
  }
  return verdicts;
}

} // namespace ccc::model
