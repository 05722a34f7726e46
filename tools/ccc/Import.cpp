// `ccc import`: turns MSCCL XML into a schedule file.

#include "tools/ccc/Command.h"
#include "tools/ccc/import/Run.h"

#include <CLI/CLI.hpp>

#include <memory>

namespace ccc {

static constexpr const char *kImportFooter =
    R"(It reads what MSCCLang, TACCL and TE-CCL write, for MSCCL or for RCCL. It checks
only that the file is well formed; `ccc check` proves or refutes the schedule.

Example:
  ccc import ring.xml -o ring.mlir
  ccc compile ring.mlir -o ring.cccb)";

Command addImportCommand(CLI::App &app) {
  auto options = std::make_shared<ImportOptions>();
  CLI::App *parser =
      app.add_subcommand("import", "Turn MSCCL XML into a schedule file");
  parser->add_option("FILE", options->file, "The XML file")->required();
  parser->add_option("-o,--output", options->output,
                     "The schedule file (default: standard output)");
  parser->add_option("--name", options->name,
                     "The schedule's name (default: from that of the file)");
  parser->add_option("--collective", options->collective,
                     "What the file computes, in place of its `coll`: "
                     "allreduce, allgather, reduce_scatter, alltoall, "
                     "broadcast, reduce, gather or scatter");
  parser->add_option("--root", options->root,
                     "The GPU that the file treats as the root (default: 0)");
  parser->add_flag("--json", options->json, "Report in JSON");
  parser->footer(kImportFooter);
  return {parser, [options] { return runImport(*options); }};
}

} // namespace ccc
