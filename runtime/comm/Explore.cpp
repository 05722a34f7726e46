#include "runtime/comm/Explore.h"

#include "runtime/bootstrap/Job.h"

namespace ccc {

static Equipment listEquipment(const Device *gpu,
                               const net::ChosenTransport &chosen) {
  Equipment equipment;
  // Real GPUs would displace the emulated ones of a topology file.
  if (gpu ? !gpu->info().emulated : chosen.transport != nullptr)
    equipment.scope = topo::Scope::Devices;
  if (gpu)
    equipment.gpu = {.kind = topo::PartKind::Gpu,
                     .name = gpu->info().target,
                     .busId = gpu->info().busId,
                     .gpuDirect = gpu->info().takesRdma};
  if (!chosen.transport)
    return equipment;
  equipment.transport = chosen.choice.kind;
  net::GpuDirect ways = chosen.transport->gpuDirect();
  for (const net::Nic &nic : chosen.transport->nics())
    equipment.nics.push_back({.kind = topo::PartKind::Nic,
                              .name = nic.name,
                              .busId = nic.busId,
                              .gpuDirect = ways.byDmabuf || ways.byAddress,
                              .bytesPerSecond = nic.bytesPerSecond});
  return equipment;
}

Result<std::unique_ptr<Geography>> explore(Job &job, const Blueprint &blueprint,
                                           const std::stop_token &stop,
                                           net::ChosenTransport &chosen) {
  std::stop_callback onAbort(stop, [&] { job.abort(); });
  const auto &device = blueprint.device.device;
  if (!device)
    return tl::unexpected(
        job.fail({device.error().code, concat(job.describe(job.rank()), ": ",
                                              device.error().message)}));
  Device *gpu = device->get();
  auto choose = [&] {
    return net::chooseTransport(job, blueprint.settings)
        .map([&](net::ChosenTransport made) { chosen = std::move(made); });
  };
  if (job.nodes() > 1)
    if (Status status = gpu ? gpu->within(choose) : choose(); !status)
      return tl::unexpected(status.error());
  return Geography::survey(job, blueprint.settings, listEquipment(gpu, chosen));
}

} // namespace ccc
