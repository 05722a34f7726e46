// The transports between nodes.

#include "runtime/device/Library.h"
#include "runtime/network/Transports.h"
#include "tools/ccc/doctor/Checks.h"

#include <filesystem>

namespace ccc::doctor {
namespace {

bool kernelHasRdma() {
  std::error_code error;
  return !std::filesystem::is_empty("/sys/class/infiniband", error) && !error;
}

Finding explainLack(TransportKind kind, const NetworkSettings &settings,
                    const Error &error) {
  Finding lack{"network", Grade::Absent,
               concat("no ", kTransportNames[static_cast<size_t>(kind)], ": ",
                      error.message)};
  if (kind == TransportKind::Plugin) {
    lack.grade = settings.plugin.empty() ? Grade::Absent : Grade::Warning;
    lack.advice = "for EFA or Slingshot, install its NCCL net plugin and name "
                  "it in CCC_NET_PLUGIN";
  } else if (kind == TransportKind::Tcp) {
    lack.grade = Grade::Warning;
    lack.advice = "correct CCC_SOCKET_IFNAME, or unset it";
  } else if (kernelHasRdma() || !settings.verbsDevices.empty()) {
    lack.grade = Grade::Warning;
    lack.advice = "install libibverbs1 and ibverbs-providers, pass "
                  "/dev/infiniband into containers, and check `ibv_devinfo` "
                  "and CCC_IB_HCA";
  }
  return lack;
}

void checkGpuDirect(Chart &chart, const net::Transport &transport) {
  if (chart.driver.empty() || chart.transport == TransportKind::Tcp)
    return;
  if (auto [byDmabuf, byAddress] = transport.gpuDirect(); byDmabuf || byAddress)
    return chart.add({"network", Grade::Ok,
                      concat("the NICs offer GPUDirect RDMA, by ",
                             byDmabuf ? "dmabuf" : "peer memory")});
  chart.add({"network", Grade::Warning,
             "no GPUDirect RDMA, so GPU data passes through host memory",
             chart.settings.network.gpuDirect
                 ? "use Linux 5.12 or later with rdma-core 34 or later, or "
                   "load nvidia-peermem"
                 : "unset CCC_GPU_DIRECT"});
}

} // namespace

void checkNetwork(Chart &chart) {
  const NetworkSettings &settings = chart.settings.network;
  for (TransportKind kind : settings.transports) {
    auto transport = net::openTransport(kind, settings);
    if (!transport) {
      chart.add(explainLack(kind, settings, transport.error()));
      continue;
    }
    chart.add({"network", Grade::Ok, (*transport)->describe()});
    if (chart.transport)
      continue;
    chart.transport = kind;
    checkGpuDirect(chart, **transport);
  }
  if (!chart.transport)
    chart.add({"network",
               settings.transports.empty() ? Grade::Absent : Grade::Error,
               "nothing in CCC_TRANSPORTS reaches other nodes",
               "add tcp to it, for a job of several"});
  if (device::Library::load({"libpmix.so.2"}))
    chart.add({"launchers", Grade::Ok, "PMIx, PMI and torchrun's store"});
  else
    chart.add({"launchers", Grade::Absent,
               "without PMIx, cccCommInitFromEnv needs CCC_SECRET on several "
               "nodes under Open MPI and `srun --mpi=pmix`",
               "install libpmix.so.2 (Debian: libpmix2)"});
}

} // namespace ccc::doctor
