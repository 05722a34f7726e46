// The kernel's files. What is missing or unreadable reads as empty.

#ifndef CCC_RUNTIME_TOPOLOGY_DETECT_SYSFS_H
#define CCC_RUNTIME_TOPOLOGY_DETECT_SYSFS_H

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ccc::topo {

/// Paths are absolute, and are taken below HWLOC_FSROOT if that is set, so that
/// hwloc sees the same machine.
class Sysfs {
public:
  Sysfs();

  /// Without the blanks around it.
  std::string text(const std::string &path) const;
  int64_t number(const std::string &path, int64_t otherwise) const;
  /// Those of a list such as "0-3,8", ascending.
  std::vector<uint32_t> numbers(const std::string &path) const;
  bool has(const std::string &path) const;
  /// Shorter names first, so that "mlx5_2" precedes "mlx5_10".
  std::vector<std::string> list(const std::string &folder) const;
  /// Of the nearest PCI function above where a link leads.
  std::string busIdBehind(const std::string &link) const;

private:
  std::string root;
};

/// Of "2.5 GT/s" or "32K"; 0 if there is none.
double leadingNumber(std::string_view text);

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_DETECT_SYSFS_H
