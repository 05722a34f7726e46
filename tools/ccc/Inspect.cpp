// `ccc inspect`: describes a bundle, without loading its native code.

#include "format/Bundle.h"
#include "runtime/catalog/BuiltinBundle.h"
#include "tools/ccc/BundleReport.h"
#include "tools/ccc/Command.h"

#include <CLI/CLI.hpp>

#include <cstdio>
#include <memory>
#include <optional>

namespace ccc {
namespace {

struct InspectOptions {
  std::optional<std::string> path;
  bool json = false;
};

constexpr const char *kInspectFooter =
    R"(A schedule's depth is the number of slots that its links need. Its window is
the number of steps whose messages a lane may have in flight between nodes. The
text groups the proven shapes and gives each group's greatest depth and window;
--json lists them all.

Example:
  ccc inspect doubling.cccb)";

} // namespace

static tl::expected<Bundle, std::string> readBuiltinBundle() {
#ifdef CCC_HAS_BUILTIN_BUNDLE
  return decodeBundle(builtinBundleBytes());
#else
  return tl::unexpected<std::string>(
      "this build has no built-in bundle; name a bundle file");
#endif
}

static int inspect(const InspectOptions &options) {
  auto bundle = options.path ? readBundle(*options.path) : readBuiltinBundle();
  if (!bundle)
    return reportError(kExitUsage, bundle.error());
  std::string report =
      options.json ? reportAsJson(*bundle) : reportAsText(*bundle);
  if (std::fputs(report.c_str(), stdout) == EOF || std::fflush(stdout) == EOF)
    return reportError(kExitFailure, "cannot write the report");
  return kExitSuccess;
}

Command addInspectCommand(CLI::App &app) {
  auto options = std::make_shared<InspectOptions>();
  CLI::App *parser = app.add_subcommand(
      "inspect", "Show a bundle's schedules and what was proven of them");
  parser->add_option(
      "BUNDLE", options->path,
      "A file from `ccc compile` (default: the built-in bundle)");
  parser->add_flag("--json", options->json, "Report in JSON");
  parser->footer(kInspectFooter);
  return {parser, [options] { return inspect(*options); }};
}

} // namespace ccc
