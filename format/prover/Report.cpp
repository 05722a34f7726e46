#include "format/prover/Report.h"

#include <algorithm>

namespace ccc::prover {

/// Lists longer than this end in "...".
constexpr size_t kListed = 16;

static std::string listOf(std::span<const uint32_t> numbers) {
  std::string text;
  for (uint32_t number : numbers.first(std::min(numbers.size(), kListed)))
    text += concat(text.empty() ? "" : " ", number);
  return concat('[', text, numbers.size() > kListed ? " ...]" : "]");
}

std::string nameOfRanks(std::span<const uint32_t> ranks) {
  constexpr size_t kShortestRange = 4;
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (size_t listed = 0; !ranks.empty(); ++listed) {
    if (listed == kListed)
      return concat(text, " and ", ranks.size(), " more");
    text += concat(listed ? ", " : "", takeRange(ranks, kShortestRange));
  }
  return text;
}

std::string nameOfWay(const LinkEnd &link) {
  return concat(link.direction == Direction::Send ? "to" : "from", " rank ",
                link.peer);
}

static std::string describe(const Subject &subject, const BlockSizes &sizes) {
  if (sizes.choices.size() == 1)
    return concat("blocks of ", counted(sizes.choices[0], "byte"));
  constexpr uint32_t kLargestTable = 4;
  if (subject.ranks() > kLargestTable)
    return concat("blocks of ", sizes.choices.front(), " to ",
                  sizes.choices.back(), " bytes");
  std::string table;
  if (!subject.traits.pairsDiffer()) {
    for (uint32_t rank = 0; rank < subject.ranks(); ++rank)
      table += concat(rank ? " " : "", sizes.between(rank, rank));
    return concat("blocks of [", table, "] bytes");
  }
  for (uint32_t sender = 0; sender < subject.ranks(); ++sender)
    for (uint32_t receiver = 0; receiver < subject.ranks(); ++receiver)
      table += concat(receiver ? " " : (sender ? "; " : ""),
                      sizes.between(sender, receiver));
  return concat("blocks of [", table, "] bytes by sender");
}

/// Leaves out what is as by default.
static std::string describe(const Subject &subject, Placement placement) {
  const Shape &shape = subject.shape;
  std::string text = concat("with ", counted(shape.ranks, "rank"), ", ");
  auto add = [&text](const auto &...pieces) {
    text += concat(pieces..., ", ");
  };
  if (subject.traits.rooted())
    add("root ", shape.root);
  if (std::ranges::any_of(shape.nodeOf, [&shape](uint32_t node) {
        return node != shape.nodeOf[0];
      }))
    add("on nodes ", listOf(shape.nodeOf));
  if (!std::ranges::is_sorted(shape.order))
    add("in the order ", listOf(shape.order));
  if (!shape.channelOrders.empty())
    add("in the orders that suit this machine");
  const std::vector<Parameter> &parameters = subject.program.parameters;
  for (size_t i = 0; i < std::min(shape.parameters.size(), parameters.size());
       ++i)
    add(parameters[i].name, " = ", shape.parameters[i]);
  if (shape.tuning.protocol != Tuning().protocol)
    add("protocol ", nameOf(shape.tuning.protocol));
  if (shape.tuning.slices > 1)
    add(shape.tuning.slices, " slices");
  if (shape.tuning.channels > 1)
    add("channel ", subject.channel, " of ", shape.tuning.channels);
  if (!subject.sizes.choices.empty())
    add(describe(subject, subject.sizes));
  if (placement == Placement::InPlace)
    add("in place");
  return text;
}

Report::Report(const Subject &subject, Check check, uint32_t rank,
               Placement placement)
    : subject(subject), placement(placement),
      refutation{check, rank, {}, {subject.channel, subject.sizes}} {}

Report &Report::error(SiteId site, std::string_view clause) {
  refutation.diagnostic.location = subject.program.locate(site);
  refutation.diagnostic.message = concat(describe(subject, placement), clause);
  return *this;
}

Report &Report::error(Spot spot, std::string_view clause) {
  evidence().place = spot;
  return error(siteOf(spot), clause);
}

Report &Report::adopt(const Diagnostic &diagnostic) {
  refutation.diagnostic = diagnostic;
  refutation.diagnostic.message.insert(0, describe(subject, placement));
  return *this;
}

Report &Report::note(std::string message) {
  refutation.diagnostic.notes.push_back({{}, std::move(message)});
  return *this;
}

Report &Report::note(SiteId site, std::string message) {
  refutation.diagnostic.notes.push_back(
      {subject.program.locate(site), std::move(message)});
  return *this;
}

Report &Report::note(Spot spot, std::string message) {
  return note(siteOf(spot), std::move(message)).pinNote(spot);
}

Report &Report::pinNote(Spot spot) {
  evidence().notes[refutation.diagnostic.notes.size() - 1] = spot;
  return *this;
}

Report &Report::noteDeed(Spot spot, std::string_view did) {
  return note(spot,
              concat("rank ", spot.rank, ' ', did, " here, ", when(spot)));
}

Refutation Report::finish() {
  const Program &program = subject.program;
  if (refutation.diagnostic.location.file != program.locate(kScheduleSite).file)
    note(kScheduleSite, concat("reached from @", program.name));
  return std::move(refutation);
}

SiteId Report::siteOf(Spot spot) const {
  const Plan &plan = subject.plans[spot.rank];
  return spot.operand == kNone ? plan.rows[spot.row].site
                               : plan.operands[spot.operand].site;
}

std::string Report::loopVariables(Spot spot) {
  auto [entry, isNew] = traces.try_emplace(spot.rank);
  PlanTrace &trace = entry->second;
  if (isNew && !makePlan(subject.program, subject.shape, spot.rank,
                         subject.channel, {&trace}))
    trace = {};
  if (spot.operand < trace.operands.size())
    return trace.operands[spot.operand];
  return spot.row < trace.rows.size() ? trace.rows[spot.row] : "";
}

std::string Report::nameOfStep(uint32_t rank, uint32_t lane,
                               uint32_t step) const {
  const std::vector<Lane> &lanes = subject.plans[rank].lanes;
  bool alone = std::ranges::all_of(lanes, [&](const Lane &other) {
    return &other == &lanes[lane] || (lane == 0 && other.steps.empty());
  });
  return concat("step ", step,
                alone ? "" : concat(" of lane ", lanes[lane].name));
}

std::pair<SiteId, std::string> Report::endOf(uint32_t rank) const {
  const std::vector<Lane> &lanes = subject.plans[rank].lanes;
  for (uint32_t lane = lanes.size(); lane--;)
    if (const std::vector<Step> &steps = lanes[lane].steps; !steps.empty())
      return {steps.back().site,
              concat("after ", nameOfStep(rank, lane, steps.size() - 1))};
  return {kScheduleSite, "without a step"};
}

std::string Report::when(Spot spot) {
  const std::vector<Lane> &lanes = subject.plans[spot.rank].lanes;
  std::string text;
  for (uint32_t lane = 0; lane < lanes.size(); ++lane)
    for (uint32_t number = 0; const Step &step : lanes[lane].steps) {
      if (spot.row >= step.rows.first && spot.row < step.rows.end())
        text = concat("in ", nameOfStep(spot.rank, lane, number));
      ++number;
    }
  std::string variables = loopVariables(spot);
  return variables.empty() ? text : concat(text, " (", variables, ')');
}

Refutation pastLimit(const Subject &subject, uint64_t limit,
                     std::string_view unit) {
  return Report(subject, Check::Limit, 0)
      .error(kScheduleSite, "the schedule is too large to prove")
      .note(concat("expected at most ", limit, ' ', unit,
                   " on all ranks together"))
      .finish();
}

} // namespace ccc::prover
