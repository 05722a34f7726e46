#include "tools/ccc/import/Translate.h"

#include "tools/ccc/import/Folding.h"

#include <algorithm>
#include <cctype>

namespace ccc::msccl {
namespace {

/// The rest of the names are for tables.
constexpr size_t kMostScratchAreas = limits::kRegisters / 2;

class ScheduleWriter {
public:
  ScheduleWriter(const Algo &algo, const Lanes &lanes, const std::string &name)
      : algo(algo), lanes(lanes), name(name), traits(traitsOf(algo.collective)),
        formulas(algo.ranks(), name + "_entry") {}

  std::string write() {
    std::string body = writeBody();
    std::string text = writeComment() + formulas.defineFunction();
    if (!traits.rooted())
      return text + enclose(writeHead(), body);
    std::string callee = concat(name, "_at_", algo.root);
    return concat(
        text, "// With the root that the file was written for.\n",
        enclose(concat("sched.algorithm private ", signature(callee)), body),
        '\n', enclose(writeHead(), writeRotatedCall(callee)));
  }

private:
  std::string writeComment() const {
    std::string_view file = algo.file;
    std::string text =
        concat("// Imported from the MSCCL file ",
               printable(file.substr(file.find_last_of('/') + 1)), ".\n");
    if (!algo.name.empty())
      text += concat("// Its name there is ", algo.name, ".\n");
    if (!algo.protocol.empty())
      text += concat("// It asks for the protocol ", algo.protocol,
                     ", but selection chooses one.\n");
    if (!algo.outOfPlace)
      text += "// It was only for calls in place. This schedule also serves "
              "the others.\n";
    return text +
           "// Lane @tbN is thread block N, and port @chanN is chan N.\n\n";
  }

  std::string signature(const std::string &symbol) const {
    return concat('@', symbol, "(%in, %out) ", traits.name,
                  algo.parts > 1 ? concat(" chunks(", algo.parts, ')') : "");
  }

  std::string writeHead() const {
    std::vector<std::string> bounds;
    if (algo.leastBytes != 0)
      bounds.push_back(concat("bytes >= ", algo.leastBytes));
    if (algo.mostBytes != 0)
      bounds.push_back(concat("bytes <= ", algo.mostBytes));
    return concat(
        "sched.algorithm ", signature(name),
        // The file was written for the wires of one machine.
        "\n    requires(size == ", algo.ranks(), ") keeps_ranks",
        bounds.empty() ? "" : concat(" prefer(", joined(bounds, " and "), ')'),
        algo.inPlace ? "" : " out_of_place");
  }

  /// Renumbers the ranks, and so the blocks, to put the root in its place.
  std::string writeRotatedCall(const std::string &callee) const {
    auto argument = [&](std::string_view buffer, Blocks blocks) {
      if (!isPerRank(blocks))
        return std::string(buffer);
      return concat(buffer, '[',
                    Formula{"%turn", false, algo.parts}.str({{1, "%i"}}),
                    " for %i = 0 to size",
                    algo.parts > 1 ? concat(" * ", algo.parts) : "", ']');
    };
    return concat(
        "%turn = let ", Formula{"root", false, 1, -int64_t{algo.root}}.str(),
        "\n%turned = team rotate(team, %turn)\ncall @", callee, " on %turned (",
        argument("%in", traits.input), ", ", argument("%out", traits.output),
        ", root = ", algo.root, ")\n");
  }

  std::string declare(const Area &area) {
    RankList ranks;
    Series chunks, firstParts, strides;
    for (const auto &[rank, extent] : area.extents) {
      ranks.push_back(rank);
      chunks.push_back(extent.chunks);
      firstParts.push_back(extent.firstPart);
      strides.push_back(extent.stride);
    }
    Formula stride = formulas.find(ranks, strides);
    std::string steps = concat('(', stride.str(), ") * %i");
    std::string index =
        formulas.find(ranks, firstParts, algo.parts)
            .str({stride.basis.empty() ? Formula::Addend{stride.offset, "%i"}
                                       : Formula::Addend{1, steps}});
    Formula count = formulas.find(ranks, chunks);
    if (ranks.size() < algo.ranks())
      count = {concat("if ", formulas.conditionFor(ranks), " then ",
                      count.str(), " else 0"),
               true};
    return concat('%', area.name, " = scratch like ",
                  isAtRoot(traits.output) ? "%in[" : "%out[", index,
                  " for %i = 0 to ", count.str(), "]\n");
  }

  /// The passages of the same ranks go under one condition.
  std::string guard(const std::vector<Passage> &passages) {
    std::string text;
    std::map<RankList, std::string> ofSome;
    for (const Passage &passage : passages)
      (passage.ranks.size() == algo.ranks() ? text : ofSome[passage.ranks]) +=
          passage.text;
    for (const auto &[ranks, body] : ofSome)
      text += enclose(concat("if (", formulas.conditionFor(ranks), ')'), body);
    return text;
  }

  std::string writeBody() {
    std::string scratch;
    for (const Area &area : std::span(lanes.areas).subspan(kOutputArea + 1))
      scratch += declare(area);
    std::string steps = guard(foldLanes(algo, lanes, formulas));
    std::string copies = guard(foldCopies(algo, lanes, formulas));
    if (!copies.empty())
      copies.insert(0, "// What the file takes to be in the output already.\n");
    std::string tables;
    for (const std::string &definition : formulas.tableDefinitions())
      tables += definition + '\n';

    std::vector<std::string> sections{tables, scratch, copies, steps};
    // Lanes wait for the steps before them, and not for those after.
    if (!lanes.copiesFirst)
      std::swap(sections[2], sections[3]);
    std::erase(sections, "");
    return joined(sections, "\n");
  }

  const Algo &algo;
  const Lanes &lanes;
  const std::string &name;
  const CollectiveTraits &traits;
  Formulas formulas;
};

std::string withoutIndentation(std::string_view text) {
  std::string flat;
  for (char c : text)
    if (c != ' ' || !flat.ends_with('\n'))
      flat += c;
  return flat;
}

} // namespace

std::string toScheduleName(std::string_view text) {
  constexpr size_t kLongest = 100;
  std::string name;
  for (unsigned char c : text.substr(0, kLongest))
    name +=
        c < 0x80 && std::isalnum(c) ? static_cast<char>(std::tolower(c)) : '_';
  return name.empty() || std::isdigit(name.front()) ? "msccl_" + name : name;
}

tl::expected<Translation, std::string> translate(const Algo &algo,
                                                 const std::string &name) {
  Trace trace = traceAlgo(algo);
  Lanes lanes = makeLanes(algo, trace);
  if (size_t areas = lanes.areas.size() - (kOutputArea + 1);
      areas > kMostScratchAreas)
    return tl::unexpected(concat(algo.file, ": the schedule would need ", areas,
                                 " scratch buffers; the limit is ",
                                 kMostScratchAreas));

  Translation result{ScheduleWriter(algo, lanes, name).write(), algo.warnings};
  if (result.text.size() > limits::kSourceBytes)
    result.text = withoutIndentation(result.text);
  if (result.text.size() > limits::kSourceBytes)
    return tl::unexpected(concat(
        algo.file, ": its GPUs are too unlike: the schedule would have ",
        result.text.size(), " bytes; the limit is ", limits::kSourceBytes));
  if (trace.stuckStep != kNone)
    result.warnings.push_back(
        algo.describe(algo.steps[trace.stuckStep].position, "step",
                      "never runs, because of a cycle of waits"));
  return result;
}

} // namespace ccc::msccl
