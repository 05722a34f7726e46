#include "tools/ccc/import/Folding.h"

#include <algorithm>

namespace ccc::msccl {
namespace {

/// These stand in a step's form for what may vary by rank. A range is a number
/// to which the `%i` of a list is added.
constexpr char kNumberMark = '\1', kRangeMark = '\2', kToMark = '\3',
               kFromMark = '\4';

/// A table has an entry for every rank, so few ranks are better off apart.
constexpr size_t kFewestRanksForTable = 3, kMostEntriesForRank = 8;
constexpr size_t kLongestLoopBody = 4, kFewestTrips = 3;

struct Number {
  int64_t value = 0;
  /// Where it wraps, or 0.
  int64_t modulus = 0;
};

/// A step's text, apart from its numbers.
struct StepForm {
  std::string text;
  std::vector<Number> numbers;
};

/// One rank's lane.
struct LaneForm {
  uint32_t rank = 0;
  uint32_t to = kNone, from = kNone;
  std::vector<StepForm> steps;
};

class FormWriter {
public:
  FormWriter(const Algo &algo, const Lanes &lanes, uint32_t channel)
      : algo(algo), lanes(lanes), port(concat(" port @chan", channel)) {}

  StepForm formOf(const LaneStep &step) {
    form = {};
    for (auto [lane, steps] : step.waits) {
      form.text += concat("after @tb", lane, " steps ", kNumberMark, '\n');
      form.numbers.push_back({steps});
    }
    for (uint32_t lane : step.waitsForPrevious)
      form.text += concat("after @tb", lane, " previous\n");
    std::string body;
    for (size_t i = 0; i < step.transfers.size(); ++i)
      body += statementsOf(step.transfers[i], i == 0 ? "" : concat(i));
    if (std::ranges::count(body, '\n') > 1) {
      form.text += enclose("step", body);
    } else {
      body.pop_back();
      form.text += concat("step { ", body, " }\n");
    }
    return std::move(form);
  }

private:
  std::string chunksAt(Spot spot, uint32_t width) {
    uint32_t modulus = spot.isScratch() ? 0
                                        : algo.chunksOf(spot.area == kInputArea
                                                            ? Buffer::Input
                                                            : Buffer::Output);
    std::string name = '%' + lanes.areas[spot.area].name;
    form.numbers.push_back({spot.offset, modulus});
    // Written so, the compiler can bound a message's width.
    return width == 1
               ? concat(name, '[', kNumberMark, ']')
               : concat(name, '[', kRangeMark, " for %i = 0 to ", width, ']');
  }

  /// `suffix` keeps the names of a step's values apart.
  std::string statementsOf(const Transfer &transfer,
                           const std::string &suffix) {
    std::string text;
    std::vector<std::string> operands;
    if (transfer.receives) {
      operands.push_back("%got" + suffix);
      text = concat(operands[0], " = recv from (", kFromMark, ')', port, '\n');
    }
    for (Spot source : transfer.sources)
      operands.push_back(chunksAt(source, transfer.width));
    std::string data = operands[0];
    if (operands.size() > 1) {
      data = "%sum" + suffix;
      text += concat(data, " = reduce ", transfer.final ? "final " : "",
                     commaSeparated(operands), '\n');
    }
    if (transfer.destination)
      text += concat("store ", data, ", ",
                     chunksAt(*transfer.destination, transfer.width), '\n');
    if (transfer.sends)
      text += concat("send ", data, " to (", kToMark, ')', port, '\n');
    return text;
  }

  const Algo &algo;
  const Lanes &lanes;
  std::string port;
  StepForm form;
};

/// Writes one text for lanes whose forms are equal.
class SharedLane {
public:
  SharedLane(std::span<const LaneForm> members, uint32_t size,
             Formulas &formulas)
      : members(members), steps(members.front().steps), size(size),
        formulas(formulas),
        mayTabulate(members.size() >= kFewestRanksForTable &&
                    members.size() * kMostEntriesForRank >= size) {
    for (const LaneForm &member : members)
      ranks.push_back(member.rank);
  }

  /// Nothing if the ranks are better off apart.
  std::optional<Passage> write() {
    namePeers();
    for (size_t first = 0; first < steps.size() && !needsTable;) {
      Loop best{1, 1};
      for (size_t length = 1; length <= kLongestLoopBody; ++length)
        if (Loop loop{length, countTrips(first, length)};
            loop.trips >= kFewestTrips && loop.steps() > best.steps())
          best = loop;
      std::string body;
      for (size_t step = first; step < first + best.length; ++step)
        body += fillIn(step, best);
      text += best.trips == 1
                  ? body
                  : enclose(concat("for %k = 0 to ", best.trips), body);
      first += best.steps();
    }
    if (needsTable)
      return std::nullopt;
    return Passage{ranks, text};
  }

private:
  struct Loop {
    size_t length, trips;

    size_t steps() const { return length * trips; }
  };

  template <typename Get>
  Series seriesOf(Get get) const {
    Series values;
    for (const LaneForm &member : members)
      values.push_back(std::invoke(get, member));
    return values;
  }

  Formula formulaFor(const Series &values, int64_t modulus) {
    if (mayTabulate)
      return formulas.find(ranks, values, modulus, variables);
    std::optional closed =
        formulas.findClosed(ranks, values, modulus, variables);
    needsTable |= !closed;
    return closed.value_or(Formula{});
  }

  /// Its expression if that is short, and otherwise a new name for it.
  std::string namePeer(const Series &peers, const std::string &name) {
    Formula formula = formulaFor(peers, size);
    if (!formula.isCompound)
      return formula.str();
    text += concat(name, " = let ", formula.str(), '\n');
    variables.push_back({name, peers});
    return name;
  }

  void namePeers() {
    auto uses = [&](char mark) {
      return std::ranges::any_of(steps, [&](const StepForm &step) {
        return step.text.find(mark) != std::string::npos;
      });
    };
    Series targets = seriesOf(&LaneForm::to);
    Series origins = seriesOf(&LaneForm::from);
    bool isOnePeer = targets == origins;
    if (uses(kToMark))
      to = namePeer(targets, isOnePeer ? "%peer" : "%to");
    if (uses(kFromMark))
      from = isOnePeer && !to.empty() ? to : namePeer(origins, "%from");
  }

  /// How far a number of `step` is from the same one, `length` steps later.
  static int64_t strideOf(const LaneForm &member, size_t step, size_t length,
                          size_t index) {
    const Number &number = member.steps[step].numbers[index];
    return reduced(member.steps[step + length].numbers[index].value -
                       number.value,
                   number.modulus);
  }

  /// Whether `step` leads to the one `length` later as `model` does on the
  /// first rank.
  bool advancesLike(size_t step, size_t model, size_t length) const {
    if (step + length >= steps.size() ||
        steps[step + length].text != steps[step].text)
      return false;
    for (size_t index = 0; index < steps[step].numbers.size(); ++index)
      for (const LaneForm &member : members)
        if (strideOf(member, step, length, index) !=
            strideOf(members.front(), model, length, index))
          return false;
    return true;
  }

  size_t countTrips(size_t first, size_t length) const {
    size_t done = 0;
    while (advancesLike(first + done, first + done % length, length))
      ++done;
    return done / length + 1;
  }

  std::string fillIn(size_t step, Loop loop) {
    std::string filled;
    size_t index = 0;
    for (char c : steps[step].text) {
      if (c == kToMark || c == kFromMark) {
        filled += c == kToMark ? to : from;
      } else if (c == kNumberMark || c == kRangeMark) {
        Series values = seriesOf([&](const LaneForm &member) {
          return member.steps[step].numbers[index].value;
        });
        int64_t stride =
            loop.trips > 1 ? strideOf(members.front(), step, loop.length, index)
                           : 0;
        filled += formulaFor(values, steps[step].numbers[index++].modulus)
                      .str({{stride, "%k"}, {c == kRangeMark, "%i"}});
      } else {
        filled += c;
      }
    }
    return filled;
  }

  std::span<const LaneForm> members;
  const std::vector<StepForm> &steps;
  uint32_t size;
  Formulas &formulas;
  bool mayTabulate, needsTable = false;
  RankList ranks;
  std::vector<Variable> variables;
  std::string text, to, from;
};

/// `forms` are one lane on several ranks, in their order.
std::vector<Passage> foldRanks(std::vector<LaneForm> forms, uint32_t size,
                               Formulas &formulas) {
  std::map<std::string, std::vector<LaneForm>> alike;
  for (LaneForm &form : forms) {
    std::string text = joined(form.steps, "", &StepForm::text);
    alike[text].push_back(std::move(form));
  }
  std::vector<Passage> passages;
  auto add = [&](std::span<const LaneForm> members) {
    std::optional passage = SharedLane(members, size, formulas).write();
    if (passage)
      passages.push_back(std::move(*passage));
    return passage.has_value();
  };
  for (const auto &[text, members] : alike)
    if (!add(members))
      for (const LaneForm &member : members)
        add({&member, 1});
  return passages;
}

} // namespace

std::string enclose(std::string_view head, std::string_view body) {
  std::string text = concat(head, " {\n");
  for (bool startsLine = true; char c : body) {
    if (startsLine && c != '\n')
      text += "  ";
    text += c;
    startsLine = c == '\n';
  }
  return text + "}\n";
}

std::vector<Passage> foldLanes(const Algo &algo, const Lanes &lanes,
                               Formulas &formulas) {
  std::map<uint32_t, std::vector<uint32_t>> blocksById;
  for (const Gpu &gpu : algo.gpus)
    for (uint32_t block = gpu.blocks.first; block < gpu.blocks.end(); ++block)
      if (!lanes.steps[block].empty())
        blocksById[algo.blocks[block].id].push_back(block);

  std::vector<Passage> passages;
  for (const auto &[id, blocks] : blocksById) {
    std::vector<LaneForm> forms;
    for (uint32_t index : blocks) {
      const ThreadBlock &block = algo.blocks[index];
      forms.push_back({block.gpu, block.sendPeer, block.receivePeer, {}});
      FormWriter writer(algo, lanes, block.channel);
      for (const LaneStep &step : lanes.steps[index])
        forms.back().steps.push_back(writer.formOf(step));
    }
    for (const Passage &body :
         foldRanks(std::move(forms), algo.ranks(), formulas))
      passages.push_back(
          {body.ranks, enclose(concat("lane @tb", id), body.text)});
  }
  return passages;
}

std::vector<Passage> foldCopies(const Algo &algo, const Lanes &lanes,
                                Formulas &formulas) {
  std::vector<LaneForm> forms;
  FormWriter writer(algo, lanes, /*channel=*/0);
  for (uint32_t rank = 0; rank < algo.ranks(); ++rank)
    if (!lanes.copies[rank].empty())
      forms.push_back(
          {.rank = rank,
           .steps = {writer.formOf({.transfers = lanes.copies[rank]})}});
  return foldRanks(std::move(forms), algo.ranks(), formulas);
}

} // namespace ccc::msccl
