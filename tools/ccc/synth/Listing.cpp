#include "tools/ccc/synth/Listing.h"

#include <algorithm>
#include <map>
#include <sstream>

namespace ccc::synth {
namespace {

constexpr size_t kListingColumns = 100;

using Statements = std::vector<std::string>;

/// As many pieces to a line as fit.
std::string fillLines(const Statements &pieces, const std::string &first,
                      const std::string &later, std::string_view between) {
  std::string text, line = first;
  for (bool isFirst = true; const std::string &piece : pieces) {
    if (std::exchange(isFirst, false))
      line += piece;
    else if (line.size() + between.size() + piece.size() <= kListingColumns)
      line += concat(between, piece);
    else
      text += std::exchange(line, later + piece) + '\n';
  }
  return concat(text, line, '\n');
}

/// Only printable ASCII is kept, so nothing can end the comment.
std::string asComment(std::string text, const std::string &later = "// ") {
  std::ranges::replace_if(
      text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  Statements words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;)
    words.push_back(word);
  return fillLines(words, "// ", later, " ");
}

std::string drawTree(const Tree &tree, uint32_t rank) {
  std::vector<uint32_t> children = tree.childrenOf(rank);
  std::string below = joined(
      children, " ", [&](uint32_t child) { return drawTree(tree, child); });
  return children.empty()       ? concat(rank)
         : children.size() == 1 ? concat(rank, '>', below)
                                : concat(rank, ">(", below, ')');
}

/// A tree, and the names of its chunk.
struct Cargo {
  const Tree &tree;
  uint32_t number;
  std::string value, input, output;

  Cargo(const Problem &problem, const Forest &forest, const Tree &tree)
      : tree(tree),
        number(problem.isRooted() ? tree.part
                                  : tree.root * forest.parts + tree.part),
        value(concat("%c", number)),
        input(concat("%in[", problem.sums() ? number : tree.part, ']')),
        output(concat("%out[", problem.copies() ? number : tree.part, ']')) {}

  /// Adds what these children send to `own`.
  Statements sum(const std::string &own, const std::vector<uint32_t> &children,
                 bool isFinal, const std::string &port = "") const {
    Statements statements;
    std::string operands = own;
    for (uint32_t child : children) {
      std::string got = concat(value, '_', child);
      statements.push_back(concat(got, " = recv from (", child, ')', port));
      operands += ", " + got;
    }
    statements.push_back(
        concat(value, " = reduce ", isFinal ? "final " : "", operands));
    return statements;
  }
  std::string receiveFrom(uint32_t rank, const std::string &port = "") const {
    return concat(value, " = recv from (", rank, ')', port);
  }
  std::string load(const std::string &chunk) const {
    return concat(value, " = load ", chunk);
  }
  std::string store(const std::string &chunk) const {
    return concat("store ", value, ", ", chunk);
  }
};

std::string sendTo(const std::string &data, uint32_t rank,
                   const std::string &port = "") {
  return concat("send ", data, " to (", rank, ')', port);
}

class Lister {
public:
  Lister(const Problem &problem, const Forest &forest)
      : problem(problem), forest(forest), depth(forest.steps()) {
    // Both ends of a link list its messages in this order. Neighbours in it
    // have different roots, and so tend to take different wires.
    std::map<std::pair<uint32_t, uint32_t>, const Tree *> sorted;
    for (const Tree &tree : forest.trees)
      sorted[{tree.part, tree.root}] = &tree;
    for (const auto &entry : sorted)
      cargoes.emplace_back(problem, forest, *entry.second);
  }

  std::string drawTrees() const {
    std::map<uint32_t, const Tree *> byNumber;
    for (const Cargo &cargo : cargoes)
      byNumber[cargo.number] = &cargo.tree;
    std::string text;
    for (auto [number, tree] : byNumber)
      text +=
          asComment(concat("chunk ", number, ": ", drawTree(*tree, tree->root)),
                    "//     ");
    return text;
  }

protected:
  using Rows = std::vector<Statements>;

  static std::string listStep(const Rows &rows, const std::string &indent) {
    std::string text;
    for (const Statements &row : rows)
      text += fillLines(row, indent + "  ", indent + "      ", "   ");
    return rows.empty() ? "" : concat(indent, "step {\n", text, indent, "}\n");
  }

  const Problem &problem;
  const Forest &forest;
  uint32_t depth;
  std::vector<Cargo> cargoes;
};

class StepLister : public Lister {
public:
  using Lister::Lister;

  std::string operator()(uint32_t rank) const {
    std::string text;
    std::vector<Rows> steps((problem.sums() + problem.copies()) * depth);
    for (const Cargo &cargo : cargoes) {
      if (problem.sums())
        text += addWayUp(cargo, rank, std::span(steps).first(depth));
      if (problem.copies())
        addWayDown(cargo, rank, std::span(steps).last(depth));
    }
    for (const Rows &rows : steps)
      text += listStep(rows, "    ");
    return text;
  }

private:
  /// The children that have the chunk after each number of steps.
  static std::map<uint32_t, std::vector<uint32_t>>
  childrenByArrival(const Tree &tree, uint32_t rank) {
    std::map<uint32_t, std::vector<uint32_t>> children;
    for (uint32_t child : tree.childrenOf(rank))
      children[tree.arrivals[child]].push_back(child);
    return children;
  }

  /// The way down, backwards. Returns the scratch that it needs.
  std::string addWayUp(const Cargo &cargo, uint32_t rank,
                       std::span<Rows> steps) const {
    const Tree &tree = cargo.tree;
    auto children = childrenByArrival(tree, rank);
    std::string sofar = cargo.input, partial = concat("%sum", cargo.number);
    std::string declaration;
    for (auto next = children.rbegin(); next != children.rend();) {
      const auto &[arrival, senders] = *next++;
      bool isFinal = rank == tree.root && next == children.rend();
      Statements row = cargo.sum(sofar, senders, isFinal);
      sofar = isFinal ? cargo.output : partial + "[0]";
      row.push_back(cargo.store(sofar));
      steps[depth - arrival].push_back(std::move(row));
      if (!isFinal)
        declaration =
            concat("    ", partial, " = scratch like ", cargo.input, '\n');
    }
    if (rank != tree.root)
      steps[depth - tree.arrivals[rank]].push_back(
          {sendTo(sofar, tree.parents[rank])});
    return declaration;
  }

  void addWayDown(const Cargo &cargo, uint32_t rank,
                  std::span<Rows> steps) const {
    const Tree &tree = cargo.tree;
    if (rank != tree.root)
      steps[tree.arrivals[rank] - 1].push_back(
          {cargo.receiveFrom(tree.parents[rank]), cargo.store(cargo.output)});
    bool isInput = rank == tree.root && !problem.sums();
    for (const auto &[arrival, children] : childrenByArrival(tree, rank)) {
      Statements row{cargo.load(isInput ? cargo.input : cargo.output)};
      if (std::exchange(isInput, false))
        row.push_back(cargo.store(cargo.output));
      for (uint32_t child : children)
        row.push_back(sendTo(cargo.value, child));
      steps[arrival - 1].push_back(std::move(row));
    }
  }
};

class LaneLister : public Lister {
public:
  LaneLister(const Problem &problem, const Forest &forest, const Layout &layout)
      : Lister(problem, forest), layout(layout),
        sumLevel(problem.sums() ? depth : 0),
        sendLevel(sumLevel + layout.splitsRoot) {}

  std::string operator()(uint32_t rank) const {
    RowsByLane lanes;
    for (const Cargo &cargo : cargoes)
      addRows(cargo, rank, lanes);
    std::string text;
    for (const auto &[lane, steps] : lanes) {
      text += concat("    lane ", nameOf("hop", lane), " {\n");
      if (layout.splitsRoot && lane.level == sendLevel)
        text += concat("      after ", nameOf("hop", {sumLevel}), '\n');
      for (const auto &[level, rows] : steps)
        text += listStep(rows, "      ");
      text += "    }\n";
    }
    return text;
  }

private:
  /// Of a row. A lane has that of its first level.
  struct Place {
    uint32_t level = 0, set = 0;

    auto operator<=>(const Place &) const = default;
  };
  using RowsByLane = std::map<Place, std::map<uint32_t, Rows>>;

  /// Lanes by parent are named after it, and at a root after the root.
  uint32_t setOf(const Tree &tree, uint32_t rank) const {
    return !layout.byParent ? 0 : rank == tree.root ? rank : tree.parents[rank];
  }

  std::string nameOf(std::string_view stem, Place place) const {
    return concat('@', stem, place.level,
                  layout.byParent ? concat('_', place.set) : "");
  }

  /// Of the messages into a level, as their sender or their receiver names it.
  /// A link joins one lane to one lane, so it is named after the parent's.
  std::string portInto(Place place, bool atReceiver) const {
    if (layout.levelsInLane == 1 && !layout.byParent)
      return atReceiver ? "" : " port " + nameOf("hop", place);
    return place.level % layout.levelsInLane == 0
               ? " port " + nameOf("into", place)
               : "";
  }

  void addRows(const Cargo &cargo, uint32_t rank, RowsByLane &lanes) const {
    const Tree &tree = cargo.tree;
    std::vector<uint32_t> children = tree.childrenOf(rank);
    bool isRoot = rank == tree.root;
    uint32_t parent = isRoot ? rank : tree.parents[rank];
    uint32_t set = setOf(tree, rank), parentsSet = setOf(tree, parent);
    Statements row;
    auto finishRow = [&](uint32_t level) {
      lanes[{level - level % layout.levelsInLane, set}][level].push_back(
          std::exchange(row, {}));
    };
    if (problem.sums()) {
      uint32_t level = sumLevel - tree.arrivals[rank];
      if (!children.empty())
        row = cargo.sum(cargo.input, children, isRoot,
                        portInto({level, set}, /*atReceiver=*/true));
      row.push_back(
          isRoot ? cargo.store(cargo.output)
                 : sendTo(children.empty() ? cargo.input : cargo.value, parent,
                          portInto({level + 1, parentsSet}, false)));
      if (!isRoot || !problem.copies() || layout.splitsRoot)
        finishRow(level);
    }
    if (!problem.copies())
      return;
    uint32_t level = sendLevel + tree.arrivals[rank];
    if (!isRoot)
      row = {cargo.receiveFrom(parent, portInto({level, parentsSet}, true)),
             cargo.store(cargo.output)};
    else if (!problem.sums())
      row = {cargo.load(cargo.input), cargo.store(cargo.output)};
    else if (row.empty())
      row = {cargo.load(cargo.output)};
    for (uint32_t child : children)
      row.push_back(
          sendTo(cargo.value, child, portInto({level + 1, set}, false)));
    finishRow(level);
  }

  Layout layout;
  /// These two are the roots'.
  uint32_t sumLevel, sendLevel;
};

/// On other nodes the schedule would be right, but slow.
std::string signatureOf(const Problem &problem, const Forest &forest,
                        const std::string &name) {
  const Wiring &wiring = problem.wiring;
  uint32_t nodes = wiring.nodeOf.back() + 1;
  Statements conditions{concat("size == ", wiring.ranks),
                        concat("and nodes == ", nodes)};
  for (uint32_t rank = 0; rank + 1 < wiring.ranks && nodes < wiring.ranks;
       ++rank)
    if (uint32_t node = wiring.nodeOf[rank];
        wiring.nodeOf[rank + 1] != node && wiring.seatOf[rank] > 0)
      conditions.push_back(concat("and seated(team, ", node, ", ",
                                  wiring.seatOf[rank], ") == ", rank));
  conditions.back() += ") {";
  bool isOneBlock = problem.collective == Collective::AllReduce;
  return concat("\nsched.algorithm @", name, "(%in, %out) ",
                traitsOf(problem.collective).name, " chunks(",
                isOneBlock ? sizeOf(forest.trees) : forest.parts,
                ") keeps_ranks\n",
                fillLines(conditions, "    requires(", "             ", " "));
}

template <typename Kind, typename... Options>
std::string listWith(const Problem &problem, std::span<const Forest> forests,
                     const Heading &heading, const Options &...options) {
  std::string comment, body;
  for (const std::string &remark : heading.remarks)
    comment += asComment(remark) + "//\n";
  comment += asComment(
      concat("Each chunk ",
             !problem.sums()    ? "is copied down"
             : problem.copies() ? "is summed up, and then copied down,"
                                : "is summed up",
             " a tree of its own. In 0>(1>2 3), rank 0 is the root, with the "
             "children 1 and 3, and 2 is the child of 1."));
  for (uint32_t root = 0; const Forest &forest : forests) {
    Kind lister(problem, forest, options...);
    comment += "//\n" + lister.drawTrees();
    std::string andRoot =
        problem.isRooted() ? concat("root == ", root++, " and ") : "";
    for (uint32_t rank = 0; rank < problem.wiring.ranks; ++rank)
      body += concat("  if (", andRoot, "rank == ", rank, ") {\n", lister(rank),
                     "  }\n");
  }
  return concat(comment, signatureOf(problem, forests.front(), heading.name),
                body, "}\n");
}

} // namespace

std::string listInSteps(const Problem &problem, std::span<const Forest> forests,
                        const Heading &heading) {
  return listWith<StepLister>(problem, forests, heading);
}

std::string listInLanes(const Problem &problem, std::span<const Forest> forests,
                        const Heading &heading, const Layout &layout) {
  return listWith<LaneLister>(problem, forests, heading, layout);
}

} // namespace ccc::synth
