#include "tools/ccc/BundleReport.h"

#include "format/Text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

namespace ccc {
namespace {

using Json = nlohmann::ordered_json;

/// The proofs that differ only in their ranks, roots and tables.
struct ProofGroup {
  std::map<uint32_t, std::set<uint32_t>> rootsByRanks;
  const Shape *example = nullptr;
  std::set<uint32_t> nodeCounts;
  uint32_t depth = 0;
  uint32_t window = 0;
};

} // namespace

static std::string hexOf(uint64_t value) {
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4)
    digits += "0123456789abcdef"[(value >> shift) & 15];
  return digits;
}

static std::vector<std::string_view> namesOf(ProtocolSet set) {
  std::vector<std::string_view> names;
  for (; set != 0; set &= set - 1)
    names.push_back(nameOf(static_cast<Protocol>(std::countr_zero(set))));
  return names;
}

static uint32_t greatest(const Schedule &schedule,
                         uint32_t ProvenShape::*need) {
  uint32_t most = 0;
  for (const ProvenShape &proof : schedule.proofs)
    most = std::max(most, proof.*need);
  return most;
}

/// "1-33,63-65", as `ccc check --ranks` takes them.
static std::string describeRanks(const std::set<uint32_t> &ranks) {
  std::string text;
  for (uint32_t count : ranks) {
    if (!ranks.contains(count - 1))
      text += concat(text.empty() ? "" : ",", count);
    else if (!ranks.contains(count + 1))
      text += concat('-', count);
  }
  return text;
}

static std::string describeRanks(const ProofGroup &group) {
  std::set<uint32_t> ranks;
  for (const auto &entry : group.rootsByRanks)
    ranks.insert(entry.first);
  return describeRanks(ranks);
}

static std::string describeRoots(const ProofGroup &group) {
  size_t most = 0;
  bool all = true;
  for (const auto &[ranks, roots] : group.rootsByRanks) {
    most = std::max(most, roots.size());
    all = all && roots.size() == ranks;
  }
  return all ? "every root" : concat("up to ", counted(most, "root"), " each");
}

/// Mentions the protocol, and whatever else is not the default.
static std::string describeVariant(const Shape &shape, const Program &program,
                                   std::string_view nodeCounts) {
  std::string text(nameOf(shape.tuning.protocol));
  if (shape.tuning.slices != 1)
    text += concat(", ", shape.tuning.slices, " slices");
  if (shape.tuning.channels != 1)
    text += concat(", ", shape.tuning.channels, " channels");
  for (size_t i = 0; i < shape.parameters.size(); ++i)
    text +=
        concat(", ", program.parameters[i].name, " = ", shape.parameters[i]);
  if (!shape.nodeOf.empty())
    text += concat(", ", nodeCounts, nodeCounts == "1" ? " node" : " nodes");
  if (!shape.order.empty())
    text += ", reordered";
  if (shape.withinNode != Shape().withinNode)
    text +=
        concat(", ", joined(namesOf(shape.withinNode), "+"), " within nodes");
  if (shape.betweenNodes != Shape().betweenNodes)
    text += concat(", ", joined(namesOf(shape.betweenNodes), "+"),
                   " between nodes");
  return text;
}

/// One line, even if the bundle's text has newlines or terminal escapes.
static std::string line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  return text + '\n';
}

static std::string field(std::string label, std::string_view value) {
  constexpr size_t kValueColumn = 16;
  label.resize(std::max(label.size() + 1, kValueColumn), ' ');
  return line(concat(label, value));
}

static std::string describeProofs(const Schedule &schedule) {
  if (schedule.proofs.empty())
    return field("  proven", "no shapes");
  std::map<std::string, ProofGroup> groups;
  for (const auto &[shape, depth, window] : schedule.proofs) {
    ProofGroup &group = groups[describeVariant(shape, schedule.program, "")];
    group.example = &shape;
    group.nodeCounts.insert(
        std::set(shape.nodeOf.begin(), shape.nodeOf.end()).size());
    group.rootsByRanks[shape.ranks].insert(shape.root);
    group.depth = std::max(group.depth, depth);
    group.window = std::max(group.window, window);
  }
  std::string text =
      field("  proven",
            concat(counted(schedule.proofs.size(), "shape"),
                   schedule.program.worksInPlace ? ", in place and out of place"
                                                 : ", out of place only"));
  bool rooted = traitsOf(schedule.program.collective).rooted();
  for (const auto &[key, group] : groups)
    text += field(
        "", concat("ranks ", describeRanks(group),
                   rooted ? ", " + describeRoots(group) : "", ": ",
                   describeVariant(*group.example, schedule.program,
                                   describeRanks(group.nodeCounts)),
                   "; depth ", group.depth,
                   group.window != 0 ? concat(", window ", group.window) : ""));
  return text;
}

static std::string describeSchedule(const Schedule &schedule) {
  const Program &program = schedule.program;
  std::string text = field("schedule", program.name);
  text += field("  collective", traitsOf(program.collective).name);
  text += field("  source", program.locate(0).str());
  if (program.requirement)
    text += field("  requires", program.requirement->text);
  if (program.preference)
    text += field("  prefer", program.preference->text);
  for (const Parameter &parameter : program.parameters)
    text += field("  parameter",
                  concat(parameter.name, " = ", parameter.defaultValue));
  if (traitsOf(program.collective).reduces)
    text += field("  reproducible", schedule.reproducible ? "yes" : "no");
  if (schedule.ordered)
    text += field("  ordered", "yes");
  if (program.allowsUnequalBits)
    text += field("  equal bits", "no: ranks add in different orders, which "
                                  "--allow-unequal-bits accepted");
  if (schedule.proxy)
    text += field("  proxy program",
                  counted(schedule.proxy->code.size(), "instruction"));
  text += describeProofs(schedule);
  for (const auto &[ranks, slots, symbol] : schedule.straightKernels)
    text +=
        field("  straight-line", concat(counted(ranks, "rank"), ", ",
                                        counted(slots, "slot"), ": ", symbol));
  return text;
}

std::string reportAsText(const Bundle &bundle) {
  std::string text = field("format version", concat(bundle.formatVersion));
  text += field("producer", bundle.producer);
  text += field("checksum", hexOf(bundle.checksum));
  if (!bundle.options.empty())
    text += field("options", joined(bundle.options, " "));
  for (const Schedule &schedule : bundle.schedules)
    text += '\n' + describeSchedule(schedule);
  text += '\n';
  for (const OwnOperator &own : bundle.operators)
    text += field("operator", concat(own.name, ", on ", own.describeFields(),
                                     own.commutative ? ", commutative" : ""));
  for (const CodeObject &object : bundle.codeObjects)
    text += field("code object", concat(object.target, ", ",
                                        counted(object.image.size(), "byte")));
  for (const SourceFile &source : bundle.sources)
    text += field("source",
                  concat(source.path, ", ", counted(source.text.size(), "byte"),
                         source.imported ? ", imported" : ""));
  return text;
}

static Json jsonOfWindow(uint32_t window) {
  return window != 0 ? Json(window) : Json();
}

static Json jsonOfProxy(const std::optional<Program> &proxy) {
  return proxy ? Json{{"instructions", proxy->code.size()}} : Json();
}

static Json jsonOf(const ProvenShape &proof) {
  const Shape &shape = proof.shape;
  return {{"ranks", shape.ranks},
          {"root", shape.root},
          {"protocol", nameOf(shape.tuning.protocol)},
          {"slices", shape.tuning.slices},
          {"channels", shape.tuning.channels},
          {"parameters", shape.parameters},
          {"nodeOf", shape.nodeOf},
          {"order", shape.order},
          {"withinNode", namesOf(shape.withinNode)},
          {"betweenNodes", namesOf(shape.betweenNodes)},
          {"depth", proof.depth},
          {"window", jsonOfWindow(proof.window)}};
}

static Json jsonOf(const Parameter &parameter) {
  return {{"name", parameter.name}, {"default", parameter.defaultValue}};
}

static Json jsonOf(const std::optional<Condition> &condition) {
  return condition ? Json(condition->text) : Json();
}

static Json jsonOf(const StraightKernel &kernel) {
  return {{"ranks", kernel.ranks},
          {"slots", kernel.slots},
          {"symbol", kernel.symbol}};
}

static Json jsonOf(const CodeObject &object) {
  return {{"target", object.target}, {"bytes", object.image.size()}};
}

static Json jsonOf(const SourceFile &source) {
  return {{"path", source.path},
          {"imported", source.imported},
          {"text", source.text}};
}

static Json jsonOf(const OwnOperator &own) {
  Json fields = Json::array();
  for (ElementType type : own.fields)
    fields.push_back(traitsOf(type).name);
  return {{"name", own.name},
          {"fields", fields},
          {"bytes", own.bytes()},
          {"commutative", own.commutative}};
}

static Json jsonOf(const Schedule &schedule);

template <typename T>
static Json jsonOf(const std::vector<T> &items) {
  Json list = Json::array();
  for (const T &item : items)
    list.push_back(jsonOf(item));
  return list;
}

static Json jsonOf(const Schedule &schedule) {
  const Program &program = schedule.program;
  std::set<uint32_t> ranks;
  for (const ProvenShape &proof : schedule.proofs)
    ranks.insert(proof.shape.ranks);
  return {{"name", program.name},
          {"collective", traitsOf(program.collective).name},
          {"source", program.locate(0).str()},
          {"requires", jsonOf(program.requirement)},
          {"prefer", jsonOf(program.preference)},
          {"parameters", jsonOf(program.parameters)},
          {"worksInPlace", program.worksInPlace},
          {"reproducible", schedule.reproducible},
          {"ordered", schedule.ordered},
          {"allowsUnequalBits", program.allowsUnequalBits},
          {"provenRanks", describeRanks(ranks)},
          {"depth", greatest(schedule, &ProvenShape::depth)},
          {"window", jsonOfWindow(greatest(schedule, &ProvenShape::window))},
          {"proxy", jsonOfProxy(schedule.proxy)},
          {"straightKernels", jsonOf(schedule.straightKernels)},
          {"proofs", jsonOf(schedule.proofs)}};
}

std::string reportAsJson(const Bundle &bundle) {
  Json report = {{"formatVersion", bundle.formatVersion},
                 {"producer", bundle.producer},
                 {"checksum", hexOf(bundle.checksum)},
                 {"options", bundle.options},
                 {"schedules", jsonOf(bundle.schedules)},
                 {"operators", jsonOf(bundle.operators)},
                 {"codeObjects", jsonOf(bundle.codeObjects)},
                 {"sources", jsonOf(bundle.sources)}};
  return report.dump(2, ' ', /*ensure_ascii=*/false,
                     Json::error_handler_t::replace) +
         '\n';
}

} // namespace ccc
