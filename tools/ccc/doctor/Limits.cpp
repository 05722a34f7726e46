// What the system lets this process have.

#include "format/Files.h"
#include "runtime/bootstrap/Affinity.h"
#include "runtime/network/verbs/Api.h"
#include "tools/ccc/doctor/Checks.h"
#include "tools/ccc/model/Format.h"

#include <sys/resource.h>

#include <sstream>

namespace ccc::doctor {
namespace {

rlimit limitOf(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit;
}

void checkDescriptors(Chart &chart) {
  // A rank has one for each peer on another node that it has used.
  constexpr uint64_t kEnough = 4096;
  rlimit limit = limitOf(RLIMIT_NOFILE);
  std::string text = concat("ulimit -n is ", limit.rlim_cur);
  if (limit.rlim_cur >= kEnough)
    return chart.add({"limits", Grade::Ok, text});
  chart.add({"limits", Grade::Warning,
             text + ", and a rank needs one for each connection to other nodes",
             limit.rlim_max >= kEnough
                 ? concat("for large jobs, run `ulimit -n ", limit.rlim_max,
                          "` where the ranks start")
                 : "for large jobs, raise nofile in /etc/security/limits.conf, "
                   "or use docker run --ulimit nofile=65536"});
}

void checkLockedMemory(Chart &chart) {
  uint64_t bytes = net::verbs::lockableBytes();
  if (bytes == RLIM_INFINITY)
    return chart.add({"limits", Grade::Ok, "any memory may be locked"});
  std::string text = concat("ulimit -l is ", bytes >> 10, " KiB");
  if (!chart.transport || chart.transport == TransportKind::Tcp)
    return chart.add({"limits", Grade::Ok, text + ", which only RDMA minds"});
  chart.add({"limits", Grade::Warning,
             concat(text, ", and RDMA locks up to ",
                    chart.settings.network.poolMebibytes,
                    " MiB for each communicator, and registered buffers"),
             "set memlock to unlimited in /etc/security/limits.conf, or use "
             "docker run --ulimit memlock=-1"});
}

void checkFileSize(Chart &chart) {
  if (uint64_t bytes = limitOf(RLIMIT_FSIZE).rlim_cur; bytes != RLIM_INFINITY)
    chart.add({"limits", Grade::Warning,
               concat("files may have ", bytes >> 10,
                      " KiB, which also bounds a node's shared memory"),
               "run `ulimit -f unlimited` where the ranks start"});
}

/// A container sees its own control group at the root.
void checkCpuQuota(Chart &chart) {
  constexpr uint64_t kMostBytes = 256;
  std::istringstream words(
      readFile("/sys/fs/cgroup/cpu.max", kMostBytes).value_or("max"));
  double quota = 0, period = 0;
  if (words >> quota >> period &&
      quota < period * double(allowedCores().count()))
    chart.add({"limits", Grade::Warning,
               formatted("the control group has time for only %.1f cores, and "
                         "ranks spin while they wait",
                         quota / period),
               "confine the job to that many (docker run --cpuset-cpus, "
               "taskset), so that its ranks give way to each other"});
}

} // namespace

void checkLimits(Chart &chart) {
  checkDescriptors(chart);
  checkLockedMemory(chart);
  checkFileSize(chart);
  checkCpuQuota(chart);
}

} // namespace ccc::doctor
