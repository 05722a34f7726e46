#include "runtime/topology/Detect.h"

#include "runtime/base/Log.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/topology/Description.h"
#include "runtime/topology/Shipped.h"
#include "runtime/topology/detect/Findings.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace ccc::topo {
namespace {

template <typename Item>
void appendUpToLimit(std::vector<Item> &list, std::vector<Item> more) {
  std::move(more.begin(), more.begin() + std::min(more.size(), kMostOfAKind),
            std::back_inserter(list));
}

/// RCCL reads only version 2, and NCCL only version 1.
Element describeFindings(const Findings &findings) {
  bool hasAmdGpus =
      std::ranges::any_of(findings.devices, [](const FoundDevice &device) {
        return !device.element.get("gcn").empty();
      });
  return layOver({"system", {{"version", hasAmdGpus ? "2" : "1"}}}, findings);
}

const Findings &detectOnce(Scope scope) {
  struct Kept {
    std::mutex mutex;
    std::optional<Findings> findings;
  };
  Kept &kept = perProcess<std::array<Kept, 2>>()[static_cast<size_t>(scope)];
  std::lock_guard lock(kept.mutex);
  if (!kept.findings)
    kept.findings = detect(scope);
  return *kept.findings;
}

} // namespace

Findings detect(Scope scope) {
  Sysfs sysfs;
  Findings findings;
  appendUpToLimit(findings.cpus, findCpus(sysfs));
  if (scope == Scope::Devices) {
    std::vector<FoundDevice> gpus = findNvidiaGpus();
    appendUpToLimit(findings.devices, gpus.empty() ? findAmdGpus(sysfs) : gpus);
    appendUpToLimit(findings.devices, findNics(sysfs));
    locateOnPci(sysfs, findings.devices);
  }
  auto checked = buildTopology(describeFindings(findings), kThisNode);
  if (checked)
    return findings;
  log(LogLevel::Info,
      "what was detected is not used: ", checked.error().message);
  return {.cpus = {{"cpu", {{"numaid", "0"}}}}};
}

Result<Element> describeThisNodeAsXml(Scope scope, const std::string &overlay) {
  if (overlay.empty())
    return describeFindings(detectOnce(scope));
  return readDescription(overlay).and_then([&](Element file) {
    // By itself first, so that it fails alike on every node.
    return buildTopology(file, overlay).map([&](const Topology &) {
      return layOver(std::move(file), detectOnce(scope));
    });
  });
}

Result<Topology> describeThisNode(Scope scope, const std::string &overlay) {
  return describeThisNodeAsXml(scope, overlay)
      .and_then([](const Element &system) {
        return buildTopology(system, kThisNode);
      });
}

} // namespace ccc::topo
