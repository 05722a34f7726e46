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
      : tree(tree), number(problem.roots.size() == 1
                               ? tree.part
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

  template <typename ListRank>
  std::string list(const Heading &heading, ListRank listRank) const {
    std::string text;
    for (const std::string &remark : heading.remarks)
      text += asComment(remark) + "//\n";
    text += asComment(
        concat("Each chunk ",
               !problem.sums()    ? "is copied down"
               : problem.copies() ? "is summed up, and then copied down,"
                                  : "is summed up",
               " a tree of its own. In 0>(1>2 3), rank 0 is the root, with the "
               "children 1 and 3, and 2 is the child of 1."));
    text += "//\n";
    std::map<uint32_t, const Tree *> byNumber;
    for (const Cargo &cargo : cargoes)
      byNumber[cargo.number] = &cargo.tree;
    for (auto [number, tree] : byNumber)
      text +=
          asComment(concat("chunk ", number, ": ", drawTree(*tree, tree->root)),
                    "//     ");
    text += signature(heading.name);
    for (uint32_t rank = 0; rank < problem.wiring.ranks; ++rank)
      text += concat("  if (rank == ", rank, ") {\n", listRank(rank), "  }\n");
    return text + "}\n";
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

private:
  /// On other nodes the schedule would be right, but slow.
  std::string signature(const std::string &name) const {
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
    if (problem.roots.size() == 1)
      conditions.push_back(concat("and root == ", problem.roots.front()));
    conditions.back() += ") {";
    bool isOneBlock = problem.collective == Collective::AllReduce;
    return concat("\nsched.algorithm @", name, "(%in, %out) ",
                  traitsOf(problem.collective).name, " chunks(",
                  isOneBlock ? sizeOf(forest.trees) : forest.parts,
                  ") keeps_ranks\n",
                  fillLines(conditions, "    requires(", "             ", " "));
  }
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

/// A row's level is the hops that lie before it on the longest way. Messages go
/// from each level to the next.
class LaneLister : public Lister {
public:
  LaneLister(const Problem &problem, const Forest &forest, uint32_t mostLanes)
      : Lister(problem, forest), rootLevel(problem.sums() ? depth : 0),
        levels(rootLevel + 1 + (problem.copies() ? depth : 0)),
        levelsInLane((levels + mostLanes - 1) / mostLanes) {
    if (getenv("GROUPS_"))
      groups = atoi(getenv("GROUPS_"));
  }

  std::string operator()(uint32_t rank) const {
    std::string text;
    for (group = 0; group < groups; ++group) {
      std::vector<Rows> rows(levels);
      for (const Cargo &cargo : cargoes)
        if (uint32_t(&cargo - cargoes.data()) * groups / cargoes.size() ==
            group)
          addRows(cargo, rank, rows);
      for (uint32_t first = 0; first < levels; first += levelsInLane) {
        std::string steps;
        for (uint32_t level = first;
             level < std::min(first + levelsInLane, levels); ++level)
          steps += listStep(rows[level], "      ");
        if (!steps.empty())
          text += concat("    lane @hop", first, '_', group, " {\n", steps,
                         "    }\n");
      }
    }
    return text;
  }

private:
  /// Of the messages into a level, as their sender or their receiver names it.
  std::string portInto(uint32_t level, bool atReceiver) const {
    if (levelsInLane == 1)
      return atReceiver ? "" : concat(" port @hop", level, '_', group);
    return level % levelsInLane == 0 ? concat(" port @into", level, '_', group)
                                     : "";
  }

  void addRows(const Cargo &cargo, uint32_t rank,
               std::vector<Rows> &rows) const {
    const Tree &tree = cargo.tree;
    std::vector<uint32_t> children = tree.childrenOf(rank);
    uint32_t parent = tree.parents[rank];
    Statements row;
    if (problem.sums()) {
      uint32_t level = rootLevel - tree.arrivals[rank];
      if (!children.empty())
        row = cargo.sum(cargo.input, children, rank == tree.root,
                        portInto(level, /*atReceiver=*/true));
      if (rank != tree.root) {
        row.push_back(sendTo(children.empty() ? cargo.input : cargo.value,
                             parent, portInto(level + 1, false)));
        rows[level].push_back(std::exchange(row, {}));
        if (!problem.copies())
          return;
      }
    }
    uint32_t level = rootLevel + tree.arrivals[rank];
    if (rank != tree.root)
      row = {cargo.receiveFrom(parent, portInto(level, /*atReceiver=*/true))};
    else if (!problem.sums())
      row = {cargo.load(cargo.input)};
    row.push_back(cargo.store(cargo.output));
    for (uint32_t child : children)
      if (problem.copies())
        row.push_back(sendTo(cargo.value, child, portInto(level + 1, false)));
    rows[level].push_back(std::move(row));
  }

  uint32_t rootLevel, levels, levelsInLane;
  uint32_t groups = 1;
  mutable uint32_t group = 0;
};

} // namespace

std::string listInSteps(const Problem &problem, const Forest &forest,
                        const Heading &heading) {
  StepLister lister(problem, forest);
  return lister.list(heading, std::cref(lister));
}

std::string listInLanes(const Problem &problem, const Forest &forest,
                        const Heading &heading, uint32_t mostLanes) {
  LaneLister lister(problem, forest, mostLanes);
  return lister.list(heading, std::cref(lister));
}

} // namespace ccc::synth
