// Where a network device is on the PCI bus.

#ifndef CCC_RUNTIME_NETWORK_BUSID_H
#define CCC_RUNTIME_NETWORK_BUSID_H

#include "runtime/topology/Attributes.h"

#include <filesystem>
#include <string>

namespace ccc::net {

/// The last "0000:3b:00.0" on the real path of a folder in sysfs, or nothing.
inline std::string busIdInPath(const std::filesystem::path &folder) {
  std::error_code error;
  std::filesystem::path real = std::filesystem::canonical(folder, error);
  std::string found;
  for (const std::filesystem::path &name : error ? folder : real)
    found = topo::toBusId(name.native()).value_or(found);
  return found;
}

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_BUSID_H
