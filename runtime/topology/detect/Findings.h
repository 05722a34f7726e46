// What detection finds, as the elements that topology XML would have for it.

#ifndef CCC_RUNTIME_TOPOLOGY_DETECT_FINDINGS_H
#define CCC_RUNTIME_TOPOLOGY_DETECT_FINDINGS_H

#include "runtime/topology/Detect.h"
#include "runtime/topology/detect/Sysfs.h"

namespace ccc::topo {

struct FoundDevice {
  /// A `gpu` with its links, or a `net`.
  Element element;
  /// Empty if it is not on PCI.
  std::string busId;
  /// Childless `pci` elements: the switches from the top, then its own.
  std::vector<Element> pciPath;
  /// -1 if it is unknown.
  int64_t numaNode = -1;
};

struct Findings {
  /// Childless, and at least one.
  std::vector<Element> cpus;
  std::vector<FoundDevice> devices;
};

/// Looks afresh.
Findings detect(Scope scope);
/// Merges them into `system`, a file's or an empty one. See docs/topology.md.
Element layOver(Element system, const Findings &findings);

std::vector<Element> findCpus(const Sysfs &sysfs);
std::vector<FoundDevice> findNvidiaGpus();
std::vector<FoundDevice> findAmdGpus(const Sysfs &sysfs);
std::vector<FoundDevice> findNics(const Sysfs &sysfs);
/// Fills in `pciPath` and `numaNode`.
void locateOnPci(const Sysfs &sysfs, std::vector<FoundDevice> &devices);

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_DETECT_FINDINGS_H
