// The values of topology XML's attributes.

#ifndef CCC_RUNTIME_TOPOLOGY_ATTRIBUTES_H
#define CCC_RUNTIME_TOPOLOGY_ATTRIBUTES_H

#include "runtime/topology/Topology.h"
#include "runtime/topology/Xml.h"

#include <optional>
#include <span>

namespace ccc::topo {

/// Decimal, or hexadecimal after "0x".
std::optional<int64_t> toInteger(std::string_view text);
/// As Part::busId has it. The domain may be left out or have eight digits.
std::optional<std::string> toBusId(std::string_view text);
std::string formatBusId(uint32_t domain, uint32_t bus, uint32_t device,
                        uint32_t function);
/// "000000ff,ffff0000", of ascending numbers.
std::string formatMask(std::span<const uint32_t> threads);

/// Gpu or Nic, for a PCI class such as "0x030200".
std::optional<PartKind> deviceKindOfClass(std::string_view pciClass);
/// Gpu or Nic, by a `pci` element's child or else by its class.
std::optional<PartKind> deviceKindOf(const Element &pci);

/// Reads values, and keeps the first complaint. What is missing, empty or bad
/// reads as a harmless default, so a caller can go on and check at the end.
class AttributeReader {
public:
  explicit AttributeReader(std::string_view file) : file(file) {}

  int64_t integer(const Element &element, std::string_view name, int64_t least,
                  int64_t most, int64_t otherwise);
  std::string busId(const Element &element, std::string_view name = "busid");
  double linkSpeed(const Element &pci);
  std::vector<uint32_t> threads(const Element &cpu);
  std::vector<uint64_t> caches(const Element &cpu);

  void complain(const Element &element, std::string_view message);
  const Status &status() const { return first; }

private:
  void expect(const Element &element, std::string_view name,
              std::string_view what);

  std::string_view file;
  Status first;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_ATTRIBUTES_H
