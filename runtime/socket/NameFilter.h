// A choice of devices by name, written as in NCCL_SOCKET_IFNAME and
// NCCL_IB_HCA: prefixes separated by commas, best first, each with an optional
// :PORT. A leading ^ excludes them instead, and then = asks for whole names.

#ifndef CCC_RUNTIME_SOCKET_NAMEFILTER_H
#define CCC_RUNTIME_SOCKET_NAMEFILTER_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

class NameFilter {
public:
  /// An empty text admits everything.
  explicit NameFilter(std::string_view text);

  /// Nothing if the device is left out. Otherwise lower is better. Without a
  /// `port`, a colon is part of the name, as in "eth0:1".
  std::optional<uint32_t> rank(std::string_view name,
                               std::optional<uint32_t> port = {}) const;
  /// Whether all that it admits was asked for by name.
  bool isExplicit() const { return !excludes && !entries.empty(); }

private:
  std::vector<std::string> entries;
  bool excludes = false;
  bool wholeNames = false;
};

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_NAMEFILTER_H
