// `ccc topo`: shows a node's hardware.

#include "tools/ccc/Command.h"
#include "tools/ccc/topo/Show.h"

#include <CLI/CLI.hpp>

#include <memory>

namespace ccc {
namespace {

constexpr const char *kTopoFooter =
    R"(Paths, from near to far:
  NVL  NVLink or XGMI        NVB  two such links, through another GPU
  PIX  one PCI switch        PHB  through a CPU        SYS  between CPUs

Examples:
  ccc topo
  ccc topo dgx-1
  ccc topo --xml > node.xml)";

void addNodeOption(CLI::App &parser, ShowOptions &options) {
  parser.add_option(
      "NODE", options.node,
      "Topology XML, or dgx-1, dgx-a100, dgx-h100, mi250x or "
      "mi300x (default: this node, with CCC_TOPO_FILE laid over)");
}

} // namespace

Command addTopoCommand(CLI::App &app) {
  auto options = std::make_shared<ShowOptions>();
  CLI::App *parser = app.add_subcommand(
      "topo", "Show a node's CPUs, GPUs and NICs, and the paths between them");
  addNodeOption(*parser, *options);
  CLI::Option *json = parser->add_flag_callback(
      "--json", [options] { options->form = ShowOptions::Json; },
      "Report in JSON");
  parser
      ->add_flag_callback(
          "--xml", [options] { options->form = ShowOptions::Xml; },
          "Write topology XML, as NCCL and RCCL read it")
      ->excludes(json);
  parser->footer(kTopoFooter);
  return {parser, [options] { return showNode(*options); }};
}

} // namespace ccc
