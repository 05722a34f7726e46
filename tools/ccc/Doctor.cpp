// `ccc doctor`: what this machine has, what ccc will use, and what to mend.
// `ccc doctor PID`: what a running job is doing.

#include "tools/ccc/Command.h"
#include "tools/ccc/doctor/Examination.h"

#include <CLI/CLI.hpp>

#include <memory>

namespace ccc {

constexpr const char *kDoctorFooter =
    R"(Run it where the ranks run, with their settings: `srun ccc doctor`.
The exit status is 1 if it finds an error. Warnings leave it 0.

With the PID of a rank or of its launcher, it shows that job instead: each
rank's last calls, and who waits for whom. The job goes on undisturbed.)";

Command addDoctorCommand(CLI::App &app) {
  auto options = std::make_shared<doctor::Options>();
  CLI::App *parser =
      app.add_subcommand("doctor", "Say what was found, what will be used, and "
                                   "what to mend; or why a job is stuck");
  parser->add_option("PID", options->process, "A process of a running job")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  parser->add_flag("--json", options->json, "Report in JSON");
  parser->add_flag("--no-trials{false}", options->runsTrials,
                   "Start no trial jobs");
  parser->footer(kDoctorFooter);
  return {parser, [options] { return doctor::examine(*options); }};
}

} // namespace ccc
