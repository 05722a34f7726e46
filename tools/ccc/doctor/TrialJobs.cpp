// Small jobs on this machine, which show that what was found also works.

#include "tools/ccc/Self.h"
#include "tools/ccc/doctor/Checks.h"

#include <cstdlib>

namespace ccc::doctor {

static void runTrial(Chart &chart, std::string_view where,
                     std::vector<std::string> options) {
  options.insert(options.begin(), {"bench", "allreduce", "--ranks=2", "-b8",
                                   "-e128K", "-f128", "-n2", "-w0", "-dint16"});
  if (Result<std::string> report = outputOfSelf(options); !report)
    return chart.add({"trial", Grade::Error, report.error().message,
                      "run it with CCC_LOG=debug to see more"});
  chart.add({"trial", Grade::Ok,
             concat("an allreduce of two ranks is right ", where)});
}

void runTrials(Chart &chart) {
  setenv("CCC_TIMEOUT", "20", /*overwrite=*/1);
  // It may be one that two ranks cannot run.
  unsetenv("CCC_SCHEDULE");
  const NetworkSettings &network = chart.settings.network;
  if (network.sharedMemory)
    runTrial(chart, "in shared memory", {"--device=host"});
  if (chart.transport)
    runTrial(chart,
             concat("over ",
                    kTransportNames[static_cast<size_t>(*chart.transport)],
                    ", within this machine"),
             {"--device=host", "--nodes=2"});
  if (!chart.driver.empty() && (network.sharedMemory || chart.transport))
    runTrial(chart, "on " + chart.driver, {"--device=" + chart.driver});
}

} // namespace ccc::doctor
