// The processors and the GPUs.

#include "runtime/bootstrap/Affinity.h"
#include "runtime/catalog/LoadedBundle.h"
#include "runtime/catalog/TuningFile.h"
#include "runtime/device/CodeChoice.h"
#include "runtime/device/Library.h"
#include "runtime/topology/Detect.h"
#include "tools/ccc/doctor/Checks.h"

#include <unistd.h>

#include <algorithm>

namespace ccc::doctor {
namespace {

using Gpus = std::vector<std::shared_ptr<Device>>;

struct GpuDriver {
  std::string_view name;
  /// It exists if the kernel has such a GPU.
  const char *deviceFile;
  std::string_view cure;
};
constexpr std::array<GpuDriver, 2> kGpuDrivers{{
    {"cuda", "/dev/nvidiactl",
     "install NVIDIA's driver or, in a container, pass it in (docker run "
     "--gpus all); check CUDA_VISIBLE_DEVICES"},
    {"hip", "/dev/kfd",
     "install ROCm's HIP runtime or set ROCM_PATH, and join the group that "
     "owns /dev/kfd; check HIP_VISIBLE_DEVICES"},
}};

/// An error only if there is none.
Result<Gpus> openGpus(std::string_view driver) {
  Gpus gpus;
  for (;;) {
    auto gpu = Device::open(concat(driver, ':', gpus.size()));
    if (!gpu)
      return gpus.empty() ? Result<Gpus>(tl::unexpect, gpu.error()) : gpus;
    gpus.push_back(*gpu);
  }
}

void checkKernels(Chart &chart, const DeviceInfo &gpu) {
  std::string about = concat(gpu.name, ", ", gpu.target, ", ", gpu.busId);
  auto ranked = LoadedBundle::builtin(chart.settings.hostTarget)
                    .and_then(&LoadedBundle::codeObjects)
                    .and_then([&](std::span<const CodeObject> objects) {
                      return device::rankCodeObjects(objects, gpu);
                    });
  if (!ranked)
    return chart.add({"gpu", Grade::Error,
                      concat(about, ": ", ranked.error().message),
                      concat("build ccc with -DCCC_GPU_TARGETS=", gpu.target)});
  chart.add({"gpu", Grade::Ok,
             concat(about, ": runs the code for ", ranked->front()->target)});
}

void checkPeers(Chart &chart, const Gpus &gpus) {
  std::vector<std::string> apart;
  for (const auto &from : gpus)
    for (const auto &to : gpus)
      if (from->info().ordinal < to->info().ordinal &&
          !from->pathTo(to->info().id).accessible)
        apart.push_back(concat(from->info().ordinal, '-', to->info().ordinal));
  if (!apart.empty())
    chart.add({"gpu", Grade::Warning,
               "no peer access between " + commaSeparated(apart),
               "their data takes another GPU or host memory: see `ccc topo`, "
               "and turn off PCI ACS and the IOMMU's translation"});
  else if (gpus.size() > 1)
    chart.add({"gpu", Grade::Ok, "all have peer access to each other"});
}

void checkUsableGpus(Chart &chart, std::string_view driver, const Gpus &gpus) {
  if (chart.driver.empty())
    chart.driver = driver;
  for (const auto &gpu : gpus)
    checkKernels(chart, gpu->info());
  checkPeers(chart, gpus);
  if (driver == "cuda" && gpus.size() > 1 &&
      !device::Library::load({"libnvidia-ml.so.1"}))
    chart.add({"gpu", Grade::Warning,
               "without libnvidia-ml.so.1, NVLinks are not seen",
               "install the driver's NVML or, in a container, add `utility` "
               "to NVIDIA_DRIVER_CAPABILITIES"});
}

} // namespace

void checkNode(Chart &chart) {
  using topo::PartKind;
  chart.add({"processor", Grade::Ok,
             concat(nameThisMachine(), "; this process may use ",
                    allowedCores().count())});
  auto node =
      topo::describeThisNode(topo::Scope::Devices, chart.settings.topologyFile);
  if (!node)
    return chart.add({"topology", Grade::Error, node.error().message,
                      "correct the file, or unset CCC_TOPO_FILE"});
  chart.node = *node;
  size_t gpus = node->all(PartKind::Gpu).size();
  size_t nics = node->all(PartKind::Nic).size();
  chart.add({"topology", Grade::Ok,
             concat(counted(node->all(PartKind::Cpu).size(), "NUMA node"), ", ",
                    counted(gpus, "GPU"), ", ", counted(nics, "NIC")),
             "`ccc topo` shows them"});
  if (!device::Library::load({"libhwloc.so.15"}))
    chart.add({"topology", gpus + nics > 1 ? Grade::Warning : Grade::Absent,
               "without hwloc the PCI tree is not seen, so a rank may take a "
               "distant NIC",
               "install libhwloc.so.15 (Debian: libhwloc15)"});
}

void checkGpus(Chart &chart) {
  std::string_view named = chart.settings.device;
  if (named == kHostDevice)
    return chart.add({"gpu", Grade::Absent, "CCC_DEVICE turns GPUs off"});
  if (!named.empty()) {
    std::string_view driver = named.substr(0, named.find(':'));
    auto gpus =
        Device::open(named).and_then([&](auto &&) { return openGpus(driver); });
    if (gpus)
      return checkUsableGpus(chart, driver, *gpus);
    return chart.add({"gpu", Grade::Error, gpus.error().message,
                      "correct CCC_DEVICE, or unset it"});
  }
  for (const GpuDriver &driver : kGpuDrivers) {
    if (Result<Gpus> gpus = openGpus(driver.name))
      checkUsableGpus(chart, driver.name, *gpus);
    else if (access(driver.deviceFile, F_OK) == 0)
      chart.add({"gpu", Grade::Warning, gpus.error().message,
                 std::string(driver.cure)});
    else
      chart.add({"gpu", Grade::Absent, gpus.error().message});
  }
}

} // namespace ccc::doctor
