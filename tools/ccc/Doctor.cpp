// `ccc doctor`: what this machine has, what ccc will use, and what to mend.

#include "tools/ccc/Command.h"
#include "tools/ccc/doctor/Examination.h"

#include <CLI/CLI.hpp>

#include <memory>

namespace ccc {

constexpr const char *kDoctorFooter =
    R"(Run it where the ranks run, with their settings: `srun ccc doctor`.
The exit status is 1 if it finds an error. Warnings leave it 0.)";

Command addDoctorCommand(CLI::App &app) {
  auto options = std::make_shared<doctor::Options>();
  CLI::App *parser = app.add_subcommand(
      "doctor", "Say what was found, what will be used, and what to mend");
  parser->add_flag("--json", options->json, "Report in JSON");
  parser->add_flag("--no-trials{false}", options->runsTrials,
                   "Start no trial jobs");
  parser->footer(kDoctorFooter);
  return {parser, [options] { return doctor::examine(*options); }};
}

} // namespace ccc
