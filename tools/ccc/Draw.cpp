// The options of `ccc draw` and `ccc plot`.

#include "tools/ccc/draw/Draw.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/plot/Plot.h"

#include <CLI/CLI.hpp>

#include <memory>

namespace ccc {
namespace {

constexpr const char *kScheduleGroup = "Options for a schedule";

constexpr const char *kDrawFooter = R"(Examples:
  ccc draw ring_allreduce -o ring.svg
  ccc draw examples/wrong/off_by_one.mlir -o why.svg
  ccc draw bruck_allgather:radix=2 --ranks 8 --only steps -o bruck.svg
  ccc draw mi250x -o mi250x.svg

A refuted schedule is drawn where it first fails, and the exit status is 1.)";

constexpr const char *kPlotFooter = R"(Example:
  ccc bench allreduce --ranks 4 --json > built-in.json
  ccc bench allreduce --ranks 4 --json --bundle mine.cccb > mine.json
  ccc plot mine.json built-in.json -o both.svg)";

void addScheduleOptions(CLI::App &parser, draw::Options &to) {
  auto add = [&](const char *name, auto &variable, const char *value,
                 const char *meaning) {
    return parser.add_option(name, variable, meaning)
        ->option_text(value)
        ->allow_extra_args(false)
        ->group(kScheduleGroup);
  };
  add("--ranks", to.ranks, "N", "Up to 64 [4, if it applies to them]")
      ->check(CLI::Range(1U, UINT32_MAX));
  add("--nodes", to.nodes, "K", "Nodes [2, if its rows depend on them]")
      ->check(CLI::Range(1U, UINT32_MAX));
  add("-r,--root", to.root, "RANK", "Root, if there is one [0]");
  add("--schedule", to.schedule, "NAME",
      "Which of the file's [the first refuted, or the first]");
  add("--set", to.parameters, "NAME=VALUE", "Replace a parameter's default");
  add("--bundle", to.bundles, "FILE", "Look for the name here first");
  add("-I", to.importFolders, "FOLDER", "Also look for imports here");
  add("--only", to.only, "PART", "steps or timeline [both]")
      ->transform(CLI::IsMember({"steps", "timeline"}, CLI::ignore_case));
  add("--topology,--topo", to.topology, "NODE",
      "The node that the timeline is simulated on [dgx-h100]");
  add("--net-gbps", to.netGigabits, "RATE", "The speed of each of its NICs")
      ->check(CLI::Range(0.001, 1e6));
  add("--size,--bytes", to.size, "SIZE", "Of the larger buffer [1M]");
}

} // namespace

Command addDrawCommand(CLI::App &app) {
  auto options = std::make_shared<draw::Options>();
  CLI::App *parser = app.add_subcommand(
      "draw", "Draw a schedule, its refutation or a node as SVG");
  parser
      ->add_option("WHAT", options->subject,
                   "A .mlir file, a .cccb file or a schedule's name; or a\n"
                   "node, as for `ccc topo` [this node]")
      ->option_text(" ");
  parser
      ->add_option("-o,--output", options->output,
                   "The SVG file [standard output]")
      ->option_text("FILE");
  addScheduleOptions(*parser, *options);
  parser->footer(kDrawFooter);
  return {parser, [parser, options] {
            for (const CLI::Option *option : parser->parse_order())
              if (option->get_group() == kScheduleGroup)
                options->scheduleOption = option->get_name();
            return draw::runDraw(*options);
          }};
}

Command addPlotCommand(CLI::App &app) {
  struct Variables {
    std::vector<std::string> reports;
    std::string output = "-";
  };
  auto given = std::make_shared<Variables>();
  CLI::App *parser =
      app.add_subcommand("plot", "Plot the times of JSON reports as SVG");
  parser
      ->add_option("REPORT", given->reports,
                   "What --json printed in `ccc bench`, `ccc simulate` or\n"
                   "`scripts/compare`; - is standard input")
      ->option_text("...")
      ->required();
  parser
      ->add_option("-o,--output", given->output,
                   "The SVG file [standard output]")
      ->option_text("FILE");
  parser->footer(kPlotFooter);
  return {parser,
          [given] { return plot::runPlot(given->reports, given->output); }};
}

} // namespace ccc
