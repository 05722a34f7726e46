// XML as a tree of elements. Topology files have no text between their tags.

#ifndef CCC_RUNTIME_TOPOLOGY_XML_H
#define CCC_RUNTIME_TOPOLOGY_XML_H

#include "runtime/base/Error.h"

#include <string_view>
#include <utility>
#include <vector>

namespace ccc::topo {

inline constexpr size_t kMostXmlBytes = size_t{1} << 20;
inline constexpr size_t kMostXmlDepth = 32;
inline constexpr size_t kMostXmlAttributes = 64;
inline constexpr size_t kMostXmlValueBytes = 4096;

struct Element {
  /// This and the attributes' names are in lower case.
  std::string tag;
  std::vector<std::pair<std::string, std::string>> attributes;
  std::vector<Element> children;
  /// From 1, or 0 if it is not from a file.
  uint32_t line = 0, column = 0;

  /// Empty if it is not there.
  std::string_view get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  /// The first such child, or null.
  const Element *find(std::string_view childTag) const;
  Element *find(std::string_view childTag);
};

/// Errors start with "FILE:LINE:COLUMN: ". A document type is refused, so no
/// entity is expanded and no other file is opened.
Result<Element> parseXml(std::string_view text, std::string_view file);
/// In the subset that NCCL's parser reads: no declaration and no tabs.
std::string toXml(const Element &root);

/// Safe in content and between double quotes, whatever bytes `text` has.
std::string escapeXml(std::string_view text);
std::string toLowerCase(std::string_view text);

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_XML_H
