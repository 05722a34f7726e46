#include "tools/ccc/draw/Draw.h"

#include "tools/ccc/draw/Finder.h"
#include "tools/ccc/draw/Output.h"
#include "tools/ccc/draw/Steps.h"
#include "tools/ccc/draw/Timeline.h"
#include "tools/ccc/topo/Show.h"

#include <filesystem>

namespace ccc::draw {

constexpr int kLeastPageWidth = 760;
constexpr Svg::Font kCodeFont{12, kSoftInk, false, "start", /*isCode=*/true};

/// "ring.mlir:6: %sum = reduce %got, %in[0]".
static std::string quoteSource(const Exhibit &exhibit,
                               const SourceLocation &at) {
  constexpr size_t kLongestQuote = 200;
  auto file = std::ranges::find(exhibit.sources, at.file, &SourceFile::path);
  std::string_view line;
  if (file != exhibit.sources.end())
    line = file->text;
  for (uint32_t number = 1; number < at.line && !line.empty(); ++number)
    line.remove_prefix(std::min(line.find('\n'), line.size() - 1) + 1);
  line = line.substr(0, line.find('\n'));
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  return concat(std::filesystem::path(at.file).filename().string(), ':',
                at.line, ": ", line.substr(0, kLongestQuote));
}

static void writeHeading(Page &page, const Specimen &specimen,
                         const std::optional<Refutation> &refutation) {
  const Program &program = specimen.exhibit.schedule.program;
  const Shape &shape = specimen.shape;
  page.write(concat('@', program.name), kTitleFont);
  if (refutation) {
    const Diagnostic &diagnostic = refutation->diagnostic;
    page.write("Refuted: " + diagnostic.message, {13, kFault, true, "start"});
    if (diagnostic.location.line != 0)
      page.write(quoteSource(specimen.exhibit, diagnostic.location), kCodeFont);
    return;
  }
  const CollectiveTraits &traits = traitsOf(program.collective);
  std::string text = concat(traits.name, " on ", counted(shape.ranks, "rank"));
  if (!shape.nodeOf.empty())
    text += concat(" of ", shape.nodeOf.back() + 1, " nodes");
  if (traits.rooted())
    text += concat(", root ", shape.root);
  for (const Parameter &parameter : program.parameters)
    text += concat(", ", parameter.name, " = ", parameter.defaultValue);
  text += "; proven";
  if (program.allowsUnequalBits)
    text += ", but its ranks may get unequal bits";
  page.write(text, kRemarkFont);
}

static void writeNotes(Page &page, const Exhibit &exhibit,
                       const Refutation &refutation) {
  constexpr int kIndent = 24;
  const Diagnostic &diagnostic = refutation.diagnostic;
  size_t badges = 0;
  for (size_t i = 0; i < diagnostic.notes.size(); ++i) {
    const Diagnostic::Note &note = diagnostic.notes[i];
    bool hasBadge = refutation.evidence.notes.contains(i);
    page.y += 2;
    if (hasBadge)
      drawBadge(page.svg, {Page::kMargin + 8, page.y + 15}, ++badges);
    page.write(note.message, kProseFont, hasBadge ? kIndent : 0);
    // A run of notes about one line quotes it once; the heading has the
    // error's.
    if (note.location.line != 0 && note.location != diagnostic.location &&
        (i + 1 == diagnostic.notes.size() ||
         diagnostic.notes[i + 1].location != note.location))
      page.write(quoteSource(exhibit, note.location), kCodeFont, kIndent);
  }
}

static Result<std::unique_ptr<Scenario>> setScene(const Options &options,
                                                  const Specimen &specimen) {
  const Program &program = specimen.exhibit.schedule.program;
  const Shape &shape = specimen.shape;
  ModelArguments given{.topology = options.topology,
                       .netGigabits = options.netGigabits};
  given.job.collective = traitsOf(program.collective).name;
  given.job.ranks = shape.ranks;
  given.job.root = shape.root;
  given.job.minBytes = given.job.maxBytes = options.size;
  // Where the rows do not depend on them, the topology decides.
  given.job.nodes = options.nodes;
  if (program.usesNodes)
    given.job.nodes =
        shape.nodeOf.empty() ? 1 : std::ranges::max(shape.nodeOf) + 1;
  return Scenario::make(given);
}

static bool isAnInput(const Options &options, const Exhibit &exhibit) {
  std::vector<std::string> inputs = options.bundles;
  inputs.push_back(options.subject.value_or(""));
  for (const SourceFile &source : exhibit.sources)
    inputs.push_back(source.path);
  return overwritesAny(options.output.value_or(""), inputs);
}

static int drawSchedule(const Options &options, const Specimen &specimen) {
  const auto &[exhibit, shape] = specimen;
  const Program &program = exhibit.schedule.program;
  if (isAnInput(options, exhibit))
    return reportError(kExitUsage, *options.output + " is one of the inputs");
  auto scenario = setScene(options, specimen);
  if (!scenario && !exhibit.failingShape)
    return reportError(kExitUsage, scenario.error().message);

  // This comes first, since it refuses more quickly than a proof ends.
  prover::BlockSizes sizes{
      {scenario ? (*scenario)->questions().front().blockBytes : 0}};
  std::optional<tl::expected<Flow, FlowError>> flow =
      followData(program, shape, 0, sizes);
  std::optional<Refutation> refutation;
  if (*flow || !flow->error().isTooLarge)
    if (auto proof = prove(program, exhibit.schedule.proxy, shape); !proof)
      refutation = std::move(proof.error());
  if (refutation && !exhibit.failingShape)
    reportError(kExitFailure, refutation->diagnostic.str());
  if (refutation) {
    const prover::Evidence &evidence = refutation->evidence;
    flow.emplace(
        followData(program, shape, evidence.channel,
                   evidence.sizes.choices.empty() ? sizes : evidence.sizes));
  }
  int verdict =
      refutation || exhibit.failingShape ? kExitFailure : kExitSuccess;
  if (!*flow)
    return reportError(verdict ? kExitFailure : kExitUsage,
                       concat("cannot draw ", program.name, " on ",
                              counted(shape.ranks, "rank"), ": ",
                              flow->error().isTooLarge
                                  ? flow->error().message
                                  : "its rows cannot be planned"));

  StepsView steps(**flow);
  // A refuted schedule has no timeline.
  bool hasSteps = options.only != "timeline" || refutation;
  Page page{std::max(kLeastPageWidth, hasSteps ? steps.leastWidth() : 0)};
  writeHeading(page, specimen, refutation);
  if (hasSteps)
    steps.draw(page, refutation);
  if (refutation)
    writeNotes(page, exhibit, *refutation);
  else if (options.only != "steps" && scenario)
    if (Status drawn = drawTimeline(page, **scenario, exhibit.schedule);
        !drawn) {
      if (!hasSteps)
        return reportError(kExitUsage, drawn.error().message);
      page.write("No timeline: " + drawn.error().message, kRemarkFont);
    }
  int written = writeOutput(options.output.value_or("-"),
                            page.finish(concat('@', program.name)));
  return written ? written : verdict;
}

int runDraw(const Options &options) {
  if (!asksForNode(options)) {
    auto specimen = findSpecimen(options);
    return specimen ? drawSchedule(options, *specimen) : specimen.error();
  }
  if (!options.scheduleOption.empty())
    return reportError(
        kExitUsage, concat(options.scheduleOption,
                           " needs a schedule to draw: a .mlir file, a .cccb "
                           "file or a name such as ring_allreduce"));
  if (overwritesAny(options.output.value_or(""),
                    {options.subject.value_or("")}))
    return reportError(kExitUsage, *options.output + " is the input");
  return showNode({options.subject, ShowOptions::Svg, options.output});
}

} // namespace ccc::draw
