// Where a network device is on the PCI bus.

#ifndef CCC_RUNTIME_NETWORK_BUSID_H
#define CCC_RUNTIME_NETWORK_BUSID_H

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string>

namespace ccc::net {

/// The last "0000:3b:00.0" on the real path of a folder in sysfs, or nothing.
inline std::string busIdInPath(const std::filesystem::path &folder) {
  std::error_code error;
  std::filesystem::path real = std::filesystem::canonical(folder, error);
  std::string found;
  for (std::string name : error ? folder : real) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) {
      return std::tolower(letter);
    });
    if (std::ranges::count(name, ':') == 2 && name.find('.') != name.npos &&
        name.find_first_not_of("0123456789abcdef:.") == name.npos)
      found = name;
  }
  return found;
}

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_BUSID_H
