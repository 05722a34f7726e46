// Topology XML for machines that tests make up.

#ifndef CCC_TEST_GEOGRAPHY_TOPOLOGYFILE_H
#define CCC_TEST_GEOGRAPHY_TOPOLOGYFILE_H

#include "test/runtime/TextFile.h"

#include <vector>

namespace ccc::test {

/// That of an emulated GPU, below 10.
inline std::string busOf(int board) { return concat("0ccc:0", board, ":00.0"); }

inline std::string gpuXml(int board, const std::vector<int> &linked = {}) {
  std::string links;
  for (int other : linked)
    links += concat("<nvlink target='", busOf(other), "' count='1'/>");
  return concat("<pci busid='", busOf(board), "'><gpu sm='90' gdr='1'>", links,
                "</gpu></pci>");
}

inline std::string nicXml(std::string_view name, std::string_view more = "") {
  return concat("<nic><net name='", name, "' ", more, "/></nic>");
}

/// `number` is below 10.
inline std::string switchXml(int number, const std::string &below) {
  return concat("<pci busid='0000:1", number, ":00.0' class='0x060400'>", below,
                "</pci>");
}

inline std::string slotXml(int number, const std::string &nic) {
  return concat("<pci busid='0000:2", number, ":00.0'>", nic, "</pci>");
}

inline std::string cpuXml(int number, std::string_view affinity,
                          const std::string &below = "") {
  return concat("<cpu numaid='", number, "' affinity='", affinity, "'>", below,
                "</cpu>");
}

struct TopologyFile : TextFile {
  explicit TopologyFile(const std::string &cpus)
      : TextFile(concat("<system version='1'>", cpus, "</system>")) {}
};

} // namespace ccc::test

#endif // CCC_TEST_GEOGRAPHY_TOPOLOGYFILE_H
