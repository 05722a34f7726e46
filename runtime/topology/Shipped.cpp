#include "runtime/topology/Shipped.h"

#include "format/Files.h"
#include "runtime/topology/Description.h"

#include <unistd.h>

namespace ccc::topo {

/// The files of nodes/, each after its name.
static constexpr std::pair<std::string_view, std::string_view> kShippedXml[] = {
#include "ShippedNodes.inc"
};
static_assert(std::size(kShippedXml) == kShippedNodes.size());

Result<Element> readDescription(const std::string &path) {
  auto text = readFile(path, kMostXmlBytes);
  if (!text)
    return makeError(cccInvalidArgument, text.error());
  return parseXml(*text, path);
}

Result<Element> loadDescription(const std::string &nameOrPath) {
  for (auto [name, text] : kShippedXml)
    if (name == toLowerCase(nameOrPath))
      return parseXml(text, name);
  Result<Element> system = readDescription(nameOrPath);
  if (!system && nameOrPath.find_first_of("./") == std::string::npos &&
      access(nameOrPath.c_str(), F_OK) != 0)
    system.error().message +=
        "; the shipped nodes are " + commaSeparated(kShippedNodes);
  return system;
}

Result<Topology> loadTopology(const std::string &nameOrPath) {
  return loadDescription(nameOrPath).and_then([&](const Element &system) {
    return buildTopology(system, nameOrPath);
  });
}

} // namespace ccc::topo
